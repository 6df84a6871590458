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

  void copy(const MapCell& other) {
    set(kKeepsHash ? other.hash() : 0, other.entry.first, other.entry.second);
  }

  void vacate() {
    drop_references(own_key());
    drop_references(entry.second);
  }

  K& own_key() { return *static_cast<K*>(untyped(&entry.first)); }

  Entry entry;
  [[no_unique_address]] std::conditional_t<kKeepsHash, std::uint64_t, NoHash> kept_hash;
};

// The same, for the collector: cells of plain data are not scanned at all.
template <class K, class V, class Hash>
struct TracedMapCell : MapCell<K, V, Hash> {
  void visit(Visitor& visitor) const {
    if constexpr (HasReferences<K>) visitor(this->entry.first);
    if constexpr (HasReferences<V>) visitor(this->entry.second);
  }
};

template <class K, class V, class Hash>
using CellOf = std::conditional_t<HasReferences<K> || HasReferences<V>, TracedMapCell<K, V, Hash>,
                                  MapCell<K, V, Hash>>;

}  // namespace tandem::detail
