#pragma once

// One piece of a HashTable, small enough to be rebuilt within a single insertion.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "tandem/detail/hash_directory.h"
#include "tandem/detail/hash_tags.h"
#include "tandem/trailing.h"

namespace tandem::detail {

inline constexpr std::size_t kGroupCells = HashTags::kCells;

template <class Cell>
class TracedSegment;

// The entries of a HashTable for one range of hashes. Its capacity is a power of two that the map
// keeps, so a look-up reads nothing here but tags and cells. All the tags come first, in the room
// of some extra cells: apart from the entries, they are small enough to stay in the caches.
//
// A hash names a cell, and its entry goes anywhere in that cell's group of eight. If the group is
// full, the named cell is flagged and the entry tries the next. So a look-up goes on only from a
// flagged cell, which few are. A flag stays until the segment is rebuilt, and its cell counts as
// used even when vacant. A quarter of the cells are never used, so every search ends.
template <class Cell>
class HashSegment {
 public:
  using trailing_type = Cell;

  static constexpr std::size_t kMaxCapacity =
      std::min<std::size_t>(1024, std::bit_floor(24'000 / (sizeof(Cell) + 1)));

  static constexpr std::size_t limit_for(std::size_t capacity) { return capacity / 4 * 3; }

  static HashSegment* make(HashRange range, std::size_t capacity) {
    using Made = std::conditional_t<Cell::kHasMembers, TracedSegment<Cell>, HashSegment>;
    return make_with_trailing<Made>(cells_for_tags(capacity) + capacity, range, capacity);
  }
  HashSegment(HashRange range, std::size_t capacity)
      : range_(range), capacity_(static_cast<std::uint32_t>(capacity)) {}

  [[nodiscard]] HashRange range() const { return range_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t room() const { return limit_for(capacity_) - used_; }

  // Null if the key is absent.
  template <class Key>
  [[gnu::always_inline]] Cell* find(const Key& key, std::uint64_t hash, std::size_t capacity) {
    const std::uint64_t tag = HashTags::tag_for(hash);
    for (std::size_t named = hash & (capacity - 1);; named = next_named(named, capacity)) {
      const HashTags tags = tags_of(named);
      if (HashTags::Cells rest = tags.matching(tag); rest != 0) {
        // Where hits are the rule, the processor comes here before it has the tags.
        __builtin_prefetch(cells(capacity) + named);
        for (; rest != 0; rest &= rest - 1) {
          Cell* cell = cells(capacity) + group_start(named) + HashTags::first(rest);
          if (cell->has(key, hash)) [[likely]] {
            return cell;
          }
        }
      }
      if (!tags.is_flagged(named % kGroupCells)) [[likely]] {
        return nullptr;
      }
    }
  }

  // These two give null if there is none.
  Cell* first_entry() { return size_ == 0 ? nullptr : entry_from(0); }
  Cell* entry_after(const Cell* cell) { return entry_from(index_of(cell) + 1); }

  // The key is absent, and the segment has room.
  template <class Built>
  Cell* add(std::uint64_t hash, Built&& built) {
    std::size_t named = hash & (capacity_ - 1);
    for (; tags_of(named).vacant() == 0; named = next_named(named, capacity_)) {
      tags_of(named).flag(named % kGroupCells);
    }
    // The entry goes as near as it can to the cell that a look-up prefetches.
    HashTags& tags = tags_of(named);
    const std::size_t chosen = HashTags::first_from(tags.vacant(), named % kGroupCells);
    Cell* cell = cells(capacity_) + group_start(named) + chosen;
    cell->set(hash, std::forward<Built>(built));
    used_ += tags.is_flagged(chosen) ? 0U : 1U;
    tags.take(chosen, HashTags::tag_for(hash));
    ++size_;
    return cell;
  }

  // No other entry moves.
  void erase(Cell* cell) {
    cell->vacate();
    const std::size_t index = index_of(cell);
    tags_of(index).vacate(index % kGroupCells);
    used_ -= tags_of(index).is_flagged(index % kGroupCells) ? 0U : 1U;
    --size_;
  }

  // Each entry goes to `upper` if that has its hash, and else to `lower`. They may be the same.
  void move_entries(HashSegment& lower, HashSegment& upper) {
    for (std::size_t start = 0; start < capacity_; start += kGroupCells) {
      for (HashTags::Cells rest = tags_of(start).taken_from(0); rest != 0; rest &= rest - 1) {
        Cell& from = cells(capacity_)[start + HashTags::first(rest)];
        const std::uint64_t hash = from.hash();
        HashSegment& to = hash >= upper.range_.first ? upper : lower;
        to.add(hash, std::move(from.held));
      }
    }
  }

  // Takes over the range and the entries of its buddy, for which it has room.
  void absorb(HashSegment& buddy) {
    if (buddy.size_ != 0) buddy.move_entries(*this, *this);
    range_ = {std::min(range_.first, buddy.range_.first), range_.depth - 1};
  }

 protected:
  // A vacant cell's Members are null. The marker may not read the tags, which change under it.
  void name_members(Visitor& visitor) const {
    const Cell* first = first_trailing(this) + cells_for_tags(capacity_);
    for (const Cell& cell : std::span(first, capacity_)) cell.name_members(visitor);
  }

 private:
  static constexpr std::size_t cells_for_tags(std::size_t capacity) {
    return (capacity + sizeof(Cell) - 1) / sizeof(Cell);
  }
  static std::size_t group_start(std::size_t index) { return index - (index % kGroupCells); }

  // The stride is odd, so it comes to every cell.
  static std::size_t next_named(std::size_t named, std::size_t capacity) {
    return (named + kGroupCells + 1) & (capacity - 1);
  }

  // Those of the cell's group.
  HashTags& tags_of(std::size_t index) {
    return *pointer_at<HashTags>(address_of(first_trailing(this)) + group_start(index));
  }
  Cell* cells(std::size_t capacity) { return first_trailing(this) + cells_for_tags(capacity); }
  std::size_t index_of(const Cell* cell) {
    return static_cast<std::size_t>(cell - cells(capacity_));
  }

  Cell* entry_from(std::size_t index) {
    for (; index < capacity_; index = group_start(index) + kGroupCells) {
      const HashTags::Cells taken = tags_of(index).taken_from(index % kGroupCells);
      if (taken != 0) return cells(capacity_) + group_start(index) + HashTags::first(taken);
    }
    return nullptr;
  }

  // These take 32 bytes, so that a cell of 16 never straddles two cache lines.
  HashRange range_;
  std::uint32_t capacity_;
  std::uint32_t size_ = 0;
  std::uint32_t used_ = 0;  // cells that are taken or flagged
};

// A type with no `visit` is never scanned, so only a segment whose cells have Members gets one.
template <class Cell>
class TracedSegment final : public HashSegment<Cell> {
 public:
  using HashSegment<Cell>::HashSegment;
  void visit(Visitor& visitor) const { this->name_members(visitor); }
};

}  // namespace tandem::detail
