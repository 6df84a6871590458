#pragma once

// The Table (see associative.h) of a HashMap or a HashSet. A directory leads from the top bits of a
// hash to a segment. A full segment is split in two buddies, and buddies that have become sparse
// are joined again, so no step touches more than two segments.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

#include "tandem/detail/associative.h"
#include "tandem/detail/container_errors.h"
#include "tandem/detail/hash_directory.h"
#include "tandem/detail/hash_segment.h"
#include "tandem/detail/map_cell.h"
#include "tandem/detail/segment_iterator.h"

namespace tandem::detail {

template <class K, class V, class Hash, class Equal>
class HashTable {
  using Cell = MapCell<K, V, Hash, Equal>;
  using Segment = HashSegment<Cell>;

 protected:
  using Kind = EntryKind<K, V>;
  using KeyArgument = typename Key<K>::Argument;
  using Queries = LookUpBy<Transparent<Hash> && Transparent<Equal>>;
  template <class Query>
  using LookUp = typename Queries::template Type<Query, KeyArgument>;

 public:
  using key_type = K;
  using hasher = Hash;
  using key_equal = Equal;
  using value_type = typename Kind::Entry;
  using iterator = SegmentIterator<Cell, typename Kind::Exposed>;
  using const_iterator = SegmentIterator<Cell, const value_type>;

  HashTable() = default;
  explicit HashTable(std::size_t /*buckets*/, const Hash& /*hash*/ = {},
                     const Equal& /*equal*/ = {}) {}

  // NOLINTBEGIN(*-noexcept-move*): storing a Member throws outside a Scope
  HashTable(HashTable&& other) { *this = std::move(other); }
  HashTable& operator=(HashTable&& other) {
    directory_ = std::exchange(other.directory_, {});
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }
  // NOLINTEND(*-noexcept-move*)

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void clear() { *this = {}; }

  [[nodiscard]] Hash hash_function() const { return {}; }
  [[nodiscard]] Equal key_eq() const { return {}; }

  [[nodiscard]] iterator begin() { return iterator::first_of(directory_); }
  [[nodiscard]] const_iterator begin() const { return const_iterator::first_of(directory_); }
  [[nodiscard]] iterator end() { return {}; }
  [[nodiscard]] const_iterator end() const { return {}; }

  template <class Query = KeyArgument>
  [[nodiscard]] std::pair<iterator, iterator> equal_range(const LookUp<Query>& key) {
    return range_at(locate(key).found);
  }
  template <class Query = KeyArgument>
  [[nodiscard]] std::pair<const_iterator, const_iterator> equal_range(
      const LookUp<Query>& key) const {
    return range_at(locate(key).found);
  }

  // There is no long rehash to forestall.
  void reserve(std::size_t /*count*/) {}

  // Shrinks the table to fit, in a time that depends on how large it was.
  void rehash(std::size_t /*buckets*/) {
    for (std::uint64_t hash = 0; capacity_ != 0;) {
      while (shrink_if_sparse(*segment_for(hash))) {
      }
      hash = segment_for(hash)->range().after();
      if (hash == 0) return;
    }
  }

  // As ConcurrentMap::scan(), a segment at a time. `function` may erase, but must not add a key.
  template <std::invocable<typename Kind::Exposed&> Function>
  std::uint64_t scan(std::uint64_t cursor, Function function) {
    Segment* segment = segment_for(cursor);
    if (segment == nullptr) return 0;
    for (Cell* cell = segment->first_entry(); cell != nullptr; cell = segment->entry_after(cell)) {
      if (cell->hash() >= cursor) function(*iterator(&directory_, segment, cell));
    }
    return segment->range().after();
  }

  void visit(Visitor& visitor) const { visitor(directory_); }

 protected:
  struct Place {
    iterator found;
    std::uint64_t hash = 0;
  };

  template <class Query>
  [[nodiscard, gnu::always_inline]] Place locate(const Query& key) const {
    const std::uint64_t hash = Cell::hash_of(key);
    Segment* segment = segment_for(hash);
    if (segment == nullptr) return {{}, hash};
    return {{&directory_, segment, segment->find(key, hash, capacity_)}, hash};
  }

  template <class... Args>
  iterator add(const Place& place, Args&&... args) {
    auto built = Cell::build(std::forward<Args>(args)...);  // first: `args` may be about to move
    Segment* segment = segment_for(place.hash);
    if (segment != nullptr && shrink_if_sparse(*segment)) segment = segment_for(place.hash);
    for (; segment == nullptr || segment->room() == 0; segment = segment_for(place.hash)) {
      grow(segment);
    }
    Cell* cell = segment->add(place.hash, std::move(built));
    ++size_;
    return {&directory_, segment, cell};
  }

  // No other entry may move, so only segments that are empty can go.
  void remove(const_iterator position) {
    Segment* segment = position.segment_;
    segment->erase(position.cell_);
    if (--size_ == 0 && capacity_ > kGroupCells) return clear();
    if (segment->size() != 0) return;
    while (Segment* buddy = buddy_of(*segment)) {
      if (segment->size() == 0) std::swap(segment, buddy);
      if (buddy->size() != 0) return;
      join(*segment, *buddy);
    }
  }

  static iterator unlock(const_iterator position) {
    return {position.directory_, position.segment_, position.cell_};
  }

  template <class Given>
  static decltype(auto) keep(Given&& key) {
    return Key<K>::keep(std::forward<Given>(key));
  }

  [[nodiscard]] HashTable empty_copy() const { return {}; }

 private:
  static std::pair<iterator, iterator> range_at(iterator found) {
    return {found, found == iterator() ? found : std::next(found)};
  }

  [[nodiscard]] Segment* segment_for(std::uint64_t hash) const {
    return static_cast<Segment*>(directory_.segment_for(hash));
  }

  // Null if the other half of its range has been split further, or if it is the only segment.
  [[nodiscard]] Segment* buddy_of(const Segment& segment) const {
    if (segment.range().depth == 0) return nullptr;
    Segment* other = segment_for(segment.range().buddy());
    return other->range().depth == segment.range().depth ? other : nullptr;
  }

  // Replaces a full segment: with a clean one if flagged cells fill it, with a larger one while it
  // is the only one, and else with two.
  void grow(Segment* full) {
    const bool is_crowded = full == nullptr || full->size() > Segment::limit_for(capacity_) / 4 * 3;
    if (is_crowded && capacity_ == Segment::kMaxCapacity) return split(*full);
    rebuild(full, is_crowded ? std::max(2 * capacity_, kGroupCells) : capacity_);
  }

  // The thresholds are well below those of grow(), so that neither undoes the other at once.
  bool shrink_if_sparse(Segment& segment) {
    const std::size_t limit = Segment::limit_for(capacity_);
    if (segment.size() > limit / 4 || capacity_ == kGroupCells) return false;
    if (segment.range().depth == 0) {
      rebuild(&segment, capacity_ / 2);
      return true;
    }
    Segment* buddy = buddy_of(segment);
    if (buddy == nullptr || segment.size() + buddy->size() > limit / 2) return false;
    if (segment.size() > buddy->room()) return false;
    join(*buddy, segment);
    return true;
  }

  void rebuild(Segment* old, std::size_t capacity) {
    Segment* clean = Segment::make(old == nullptr ? HashRange{} : old->range(), capacity);
    if (old != nullptr) old->move_entries(*clean, *clean);
    directory_.assign(clean->range(), clean);
    capacity_ = capacity;
  }

  void split(Segment& full) {
    if (full.range().depth == HashDirectory::kMaxDepth) throw_too_many_collisions();
    Segment* lower = Segment::make(full.range().lower_half(), capacity_);
    Segment* upper = Segment::make(full.range().upper_half(), capacity_);
    // The library makes the fork, unseen by the checked build. A map on the stack will hold it.
    check::obtained(directory_.prepare(lower->range()));
    full.move_entries(*lower, *upper);
    directory_.assign(lower->range(), lower);
    directory_.assign(upper->range(), upper);
  }

  void join(Segment& staying, Segment& leaving) {
    staying.absorb(leaving);
    directory_.assign(staying.range(), &staying);
  }

  HashDirectory directory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;  // of every segment
};

}  // namespace tandem::detail
