#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "tandem/detail/inline_array.h"
#include "tandem/detail/map_key.h"

namespace tandem::detail {

// One entry of a map. Cells start zeroed and are only assigned to, because the collector may be
// visiting them.
template <class K, class V, class Hash>
struct MapCell {
  using Entry = std::pair<const K, V>;
  static_assert(sizeof(Entry) <= 256,
                "tandem: a key and its value take 256 bytes at most; keep a larger one behind a "
                "Member");
  static_assert(std::is_trivially_destructible_v<Entry> && is_movable_v<K> && is_movable_v<V> &&
                    !std::is_polymorphic_v<K> && !std::is_polymorphic_v<V>,
                "tandem: keys and values are moved as bytes and never destroyed; for text use "
                "Member<String>, and for other such types a Member");

  // A number is hashed again sooner than its hash is fetched.
  static constexpr bool kKeepsHash = !std::is_scalar_v<K>;
  struct NoHash {};
  static constexpr bool kHasMembers = HasReferences<K> || HasReferences<V>;

  [[nodiscard]] std::uint64_t hash() const {
    if constexpr (kKeepsHash) {
      return kept_hash;
    } else {
      return spread_hash<Hash, K>(entry.first);
    }
  }

  [[nodiscard]] bool has(const Key<K>& key, [[maybe_unused]] std::uint64_t key_hash) const {
    if constexpr (kKeepsHash) {
      if (kept_hash != key_hash) return false;
    }
    return Key<K>(entry.first).view() == key.view();
  }

  template <class KeyValue, class Value>
  void set([[maybe_unused]] std::uint64_t key_hash, const KeyValue& key, Value&& value) {
    if constexpr (kKeepsHash) kept_hash = key_hash;
    own_key() = key;
    entry.second = std::forward<Value>(value);
  }

  void vacate() {
    drop_references(own_key());
    drop_references(entry.second);
  }

  // Not `visit`: which cells are traced is for their holder to say.
  void name_members(Visitor& visitor) const {
    if constexpr (HasReferences<K>) visitor(entry.first);
    if constexpr (HasReferences<V>) visitor(entry.second);
  }

  K& own_key() { return *static_cast<K*>(untyped(&entry.first)); }

  Entry entry;
  [[no_unique_address]] std::conditional_t<kKeepsHash, std::uint64_t, NoHash> kept_hash;
};

}  // namespace tandem::detail
