#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "tandem/detail/element.h"
#include "tandem/detail/hash_trie.h"
#include "tandem/detail/map_cell.h"
#include "tandem/detail/trie_iterator.h"
#include "tandem/detail/trie_leaf.h"
#include "tandem/scope.h"

namespace tandem {

// A hash map that any number of threads use at once, each inside a Scope. Each operation on a key
// is atomic, and none waits for another thread. One that throws has changed nothing. Only those
// that store a value allocate, so erasing works at the cap.
template <class K, class V, class Hash = typename detail::Key<K>::DefaultHash>
class ConcurrentMap {
  static_assert(!detail::kIsContainer<V>,
                "tandem: a ConcurrentMap copies its values at each change; keep a container behind "
                "a Member");

  using Cell = detail::MapCell<K, V, Hash>;
  using Keys = detail::Key<K>;
  using Key = typename Keys::Argument;
  using Trie = detail::HashTrie;
  using Leaf = detail::TrieLeaf<Cell>;
  using CellSet = detail::CellSet;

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
    const Trie* trie = current_trie();
    const std::ptrdiff_t count = trie == nullptr ? 0 : trie->size.load(std::memory_order_relaxed);
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(count, 0));
  }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // Returned from a call, the optional would go through memory and hold up the next look-up.
  [[nodiscard, gnu::always_inline]] std::optional<Value> get(const Key& key) const {
    Trie* trie = current_trie();
    if (trie == nullptr) return std::nullopt;
    if constexpr (kReadsMayPoll) {
      const Scope no_polls(no_wait);  // as in change()
      return value_of(find(*trie, key));
    } else {
      return value_of(find(*trie, key));
    }
  }
  [[nodiscard]] bool contains(const Key& key) const { return get(key).has_value(); }

  // If the key is absent. Returns whether it was.
  bool insert(const Key& key, const Value& value) {
    return !change(key, &value, [](const auto& old) { return !old; });
  }

  // These two return the value that the key had.
  std::optional<Value> insert_or_assign(const Key& key, const Value& value) {
    return change(key, &value, [](const auto& /*old*/) { return true; });
  }
  std::optional<Value> erase(const Key& key) {
    return change(key, nullptr, [](const auto& old) { return old.has_value(); });
  }

  // These two act if the key has the value `expected`, and return whether it had.
  bool replace(const Key& key, const Value& expected, const Value& desired) {
    return change_from(key, expected, &desired);
  }
  bool erase(const Key& key, const Value& expected) { return change_from(key, expected, nullptr); }

  // Atomic too: a change that has already loaded the old trie counts as made before this.
  void clear() { trie_ = nullptr; }

  // Calls `function(const value_type&)` for the entries of the next hash, which are one as a rule
  // and may be none, and returns the cursor to go on from. A walk starts at 0, ends when 0 comes
  // back, and may span Scopes. It meets no key twice, and every key that is there throughout.
  template <std::invocable<const value_type&> Function>
  std::uint64_t scan(std::uint64_t cursor, Function function) const {  // NOLINT(*-use-nodiscard)
    Trie* trie = current_trie();
    if (trie == nullptr) return 0;
    const detail::TriePlace place = Leaf::locate_to_read(*trie, cursor);
    std::uint64_t last = place.hash_after() - 1;
    for (CellSet rest = place.live; rest != 0; rest &= rest - 1) {
      const std::uint64_t hash = first_of(place, rest).hash();
      if (hash >= cursor) last = std::min(last, hash);
    }
    for (CellSet rest = place.live; rest != 0; rest &= rest - 1) {
      if (first_of(place, rest).hash() == last) function(first_of(place, rest).entry());
    }
    return last + 1;
  }

  // The same walk, within one Scope.
  [[nodiscard]] const_iterator begin() const { return const_iterator(current_trie()); }
  [[nodiscard]] const_iterator end() const { return {}; }

  void visit(Visitor& visitor) const { visitor(trie_); }

 private:
  // Whether comparing a key or copying a value runs the user's code, which may allocate.
  static constexpr bool kReadsMayPoll =
      !std::is_trivially_copy_constructible_v<Value> ||
      !(std::is_arithmetic_v<K> || std::same_as<K, std::string> || std::same_as<Key, Keys>);

  static const Cell* find(Trie& trie, const Key& key) {
    return Leaf::find(trie.look_up(Cell::hash_of(key)), key);
  }

  // Null if the map is new, or has been cleared.
  [[nodiscard, gnu::always_inline]] Trie* current_trie() const {
    detail::require_scope("using a ConcurrentMap");
    return trie_.get();
  }

  static const Cell& first_of(const detail::TriePlace& place, CellSet cells) {
    return Leaf::cells_at(place)[detail::first_cell(cells)];
  }
  static CellSet live_but(const detail::TriePlace& place, const Cell* cell) {
    if (cell == nullptr) return place.live;
    return place.live & ~detail::only_cell(static_cast<std::size_t>(cell - Leaf::cells_at(place)));
  }
  [[gnu::always_inline]] static std::optional<Value> value_of(const Cell* cell) {
    if (cell == nullptr) return std::nullopt;
    if constexpr (std::same_as<Value, V>) {
      return cell->entry().second;
    } else {
      return detail::Element<V>::load(cell->entry().second);
    }
  }

  Trie* make_trie() {
    Trie* rival = nullptr;
    Trie* trie = make<Trie>();
    return trie_.compare_exchange(rival, trie) ? trie : rival;
  }

  bool change_from(const Key& key, const Value& expected, const Value* desired) {
    // Not `old == expected`, which means something else if Value is an optional too.
    const auto matches = [&](const std::optional<Value>& old) { return old && *old == expected; };
    return matches(change(key, desired, matches));
  }

  // Returns the value that the key had. If `applies` to that, the key is given `*desired`, or is
  // erased for null.
  template <class Condition>
  std::optional<Value> change(const Key& key, const Value* desired, Condition applies) {
    Trie* trie = current_trie();
    if (trie == nullptr && !applies(std::optional<Value>())) return std::nullopt;
    if (trie == nullptr) trie = make_trie();
    // Cells that were seen live may be read only until the read section ends, as TrieLeaf says.
    const Scope no_polls;
    for (const std::uint64_t hash = Cell::hash_of(key);;) {
      const detail::TriePlace place = trie->locate(hash);
      const Cell* found = Leaf::find(place, key);
      const CellSet others = live_but(place, found);
      std::optional<Value> old = value_of(found);
      if (!applies(old)) return old;

      if (desired == nullptr) {
        if (!trie->change(place, detail::state_of(others))) continue;
        trie->size.fetch_sub(1, std::memory_order_relaxed);
      } else if (found != nullptr) {
        const K& kept = found->entry().first;
        if (!trie->change(place, Leaf::copy(place, others, Cell::build(kept, *desired)))) continue;
      } else if (detail::count_cells(others) >= Trie::kFullLeaf && place.unused_bits != 0) {
        (void)trie->change(place, Leaf::split(place));
        continue;
      } else {
        if (!trie->change(place, Leaf::copy(place, others, Cell::build(Keys::keep(key), *desired))))
          continue;
        trie->size.fetch_add(1, std::memory_order_relaxed);
      }
      return old;
    }
  }

  Member<Trie> trie_;
};

}  // namespace tandem
