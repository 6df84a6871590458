#pragma once

// One entry of a HashMap, a HashSet or a ConcurrentMap, with its hash.

#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "tandem/detail/entry_kind.h"
#include "tandem/detail/map_key.h"
#include "tandem/detail/spread_hash.h"
#include "tandem/detail/stored.h"

namespace tandem::detail {

template <class K, class V, class Hash, class Equal = std::equal_to<>>
struct MapCell {
  static_assert(std::is_empty_v<Equal>,
                "tandem: a map makes its Equal anew, so it can have no state");

  using Kind = EntryKind<K, V>;
  using Entry = typename Kind::Entry;
  using Storage = Stored<Entry, 256>;

  // A number is hashed again sooner than its hash is fetched.
  static constexpr bool kKeepsHash = !std::is_scalar_v<K> || Storage::kIsBoxed;
  struct NoHash {};
  static constexpr bool kHasMembers = HasReferences<typename Storage::Cell>;

  template <class Query>
  static std::uint64_t hash_of(const Query& key) {
    return spread_hash<Hash>(Key<K>::view(key));
  }

  // What set() takes.
  template <class... Args>
  static auto build(Args&&... args) {
    return Storage::build(std::forward<Args>(args)...);
  }

  [[nodiscard]] Entry& entry() { return Storage::value_in(held); }
  [[nodiscard]] const Entry& entry() const { return Storage::value_in(held); }

  [[nodiscard]] std::uint64_t hash() const {
    if constexpr (kKeepsHash) {
      return kept_hash;
    } else {
      return hash_of(Kind::key_of(entry()));
    }
  }

  template <class Query>
  [[nodiscard]] bool has(const Query& key, [[maybe_unused]] std::uint64_t key_hash) const {
    if constexpr (kKeepsHash) {
      if (kept_hash != key_hash) return false;
    }
    return Equal{}(Key<K>::view(Kind::key_of(entry())), Key<K>::view(key));
  }

  template <class Built>
  void set([[maybe_unused]] std::uint64_t key_hash, Built&& built) {
    if constexpr (kKeepsHash) kept_hash = key_hash;
    assign_cell(held, std::forward<Built>(built));
  }

  void vacate() { Storage::vacate(held); }

  // Not `visit`: which cells are traced is for their holder to say.
  void name_members(Visitor& visitor) const {
    if constexpr (kHasMembers) visitor(held);
  }

  typename Storage::Cell held;
  [[no_unique_address]] std::conditional_t<kKeepsHash, std::uint64_t, NoHash> kept_hash;
};

}  // namespace tandem::detail
