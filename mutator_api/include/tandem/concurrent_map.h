#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "tandem/detail/element.h"
#include "tandem/detail/hash_trie.h"
#include "tandem/detail/map_cell.h"

namespace tandem {

// A hash map that any number of threads use at once, each inside a Scope. Each operation on a key
// is atomic. Readers never wait or retry, and a writer retries only if another has succeeded. An
// operation that throws has changed nothing.
template <class K, class V, class Hash = typename detail::Key<K>::DefaultHash>
class ConcurrentMap {
  using Cell = detail::CellOf<K, V, Hash>;
  using Key = detail::Key<K>;
  using Trie = detail::HashTrie;

 public:
  using key_type = K;
  using mapped_type = V;
  using value_type = std::pair<const K, V>;
  using Value = typename detail::Element<V>::Value;  // U* for Member<U>
  using const_iterator = detail::TrieIterator<Cell>;
  using iterator = const_iterator;

  ConcurrentMap() = default;
  ConcurrentMap(const ConcurrentMap&) = delete;
  ConcurrentMap& operator=(const ConcurrentMap&) = delete;

  // Exact when no writer is at work.
  [[nodiscard]] std::size_t size() const {
    const Trie* trie = trie_.get();
    const std::ptrdiff_t count = trie == nullptr ? 0 : trie->size.load(std::memory_order_relaxed);
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(count, 0));
  }
  [[nodiscard]] bool empty() const { return size() == 0; }

  [[nodiscard]] std::optional<Value> get(const Key& key) const {
    Trie* trie = trie_.get();
    if (trie == nullptr) return std::nullopt;
    const std::uint64_t hash = detail::spread_hash<Hash>(key);
    return value_of(find_in(cells_at(trie->locate(hash)), key, hash));
  }
  [[nodiscard]] bool contains(const Key& key) const { return get(key).has_value(); }

  // If the key is absent. Returns whether it was.
  bool insert(const Key& key, const Value& value) {
    return !change(key, &value, [](const Cell* found) { return found == nullptr; });
  }

  // These two return the value that the key had.
  std::optional<Value> insert_or_assign(const Key& key, const Value& value) {
    return change(key, &value, [](const Cell* /*found*/) { return true; });
  }
  std::optional<Value> erase(const Key& key) {
    return change(key, nullptr, [](const Cell* found) { return found != nullptr; });
  }

  // These two act if the key has the value `expected`, and return whether it had.
  bool replace(const Key& key, const Value& expected, const Value& desired) {
    return change_from(key, expected, &desired);
  }
  bool erase(const Key& key, const Value& expected) { return change_from(key, expected, nullptr); }

  // Atomic too: a change that has already loaded the old trie counts as made before this.
  void clear() { trie_ = nullptr; }

  // Calls `function(const value_type&)` for the next few entries, which may be none, and returns
  // the cursor to go on from. A walk starts at 0, ends when 0 comes back, and may span Scopes. It
  // meets no key twice, and every key that is there throughout. Any other number starts a random
  // sample.
  template <std::invocable<const value_type&> Function>
  std::uint64_t scan(std::uint64_t cursor, Function function) const {  // NOLINT(*-use-nodiscard)
    Trie* trie = trie_.get();
    if (trie == nullptr) return 0;
    const Trie::Place place = trie->locate(cursor);
    for (const Cell& cell : cells_at(place)) {
      // After a clear(), this leaf may begin before the cursor.
      if (cell.hash() >= cursor) function(cell.entry);
    }
    return place.hash_after(cursor);
  }

  // The same walk, within one Scope.
  [[nodiscard]] const_iterator begin() const { return const_iterator(trie_.get()); }
  [[nodiscard]] const_iterator end() const { return {}; }

  void visit(Visitor& visitor) const { visitor(trie_); }

 private:
  static std::span<const Cell> cells_at(const Trie::Place& place) {
    return detail::inline_array_at<const Cell>(place.leaf.pointer());
  }
  static const Cell* find_in(std::span<const Cell> cells, const Key& key, std::uint64_t hash) {
    for (const Cell& cell : cells) {
      if (cell.has(key, hash)) return &cell;
    }
    return nullptr;
  }
  static std::optional<Value> value_of(const Cell* cell) {
    if (cell == nullptr) return std::nullopt;
    if constexpr (std::same_as<Value, V>) {
      return cell->entry.second;
    } else {
      return detail::Element<V>::load(cell->entry.second);
    }
  }

  Trie& trie_to_change() {
    Trie* trie = trie_.get();
    if (trie != nullptr) return *trie;
    Trie* first = make<Trie>();
    return trie_.compare_exchange(trie, first) ? *first : *trie;
  }

  bool change_from(const Key& key, const Value& expected, const Value* desired) {
    return change(key, desired, [&](const Cell* found) { return value_of(found) == expected; }) ==
           expected;
  }

  // If `applies` to the key's cell, gives the key `*desired`, or erases it for null. Returns the
  // value that it had.
  template <class Condition>
  std::optional<Value> change(const Key& key, const Value* desired, Condition applies) {
    if (!trie_ && !applies(nullptr)) return std::nullopt;
    Trie& trie = trie_to_change();
    const std::uint64_t hash = detail::spread_hash<Hash>(key);
    for (;;) {
      const Trie::Place place = trie.locate(hash);
      const std::span<const Cell> cells = cells_at(place);
      const Cell* found = find_in(cells, key, hash);
      if (!applies(found)) return value_of(found);
      if (found == nullptr && cells.size() >= Trie::kFullLeaf && place.unused_bits != 0) {
        (void)place.replace(detail::split_leaf(cells, place.unused_bits));
        continue;
      }

      Cell* leaf = detail::copy_leaf(cells, found, desired == nullptr ? 0 : 1);
      if (desired != nullptr && found != nullptr) leaf->set(hash, found->entry.first, *desired);
      if (desired != nullptr && found == nullptr) leaf->set(hash, key.keep(), *desired);
      if (!place.replace(leaf)) continue;
      if (found == nullptr) trie.size.fetch_add(1, std::memory_order_relaxed);
      if (desired == nullptr) trie.size.fetch_sub(1, std::memory_order_relaxed);
      return value_of(found);
    }
  }

  Member<Trie> trie_;
};

}  // namespace tandem
