#pragma once

// The iterator of a HashMap or a HashSet.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "tandem/detail/hash_segment.h"

namespace tandem::detail {

// Goes through a HashTable's segments in the order of their hashes.
template <class Cell, class Entry>
class SegmentIterator {
 public:
  using value_type = std::remove_const_t<Entry>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::forward_iterator_tag;
  using reference = Entry&;
  using pointer = Entry*;

  SegmentIterator() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): an iterator is a const_iterator
  operator SegmentIterator<Cell, const Entry>() const
    requires(!std::is_const_v<Entry>)
  {
    return {directory_, segment_, cell_};
  }

  Entry& operator*() const { return cell_->entry(); }
  Entry* operator->() const { return __builtin_addressof(**this); }

  SegmentIterator& operator++() {
    return *this = first_from(*directory_, segment_, segment_->entry_after(cell_));
  }
  SegmentIterator operator++(int) {
    const SegmentIterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const SegmentIterator& left, const SegmentIterator& right) {
    return left.cell_ == right.cell_;
  }

 private:
  template <class, class>
  friend class SegmentIterator;
  template <class, class, class, class>
  friend class HashTable;
  using Segment = HashSegment<Cell>;

  SegmentIterator(const HashDirectory* all, Segment* part, Cell* cell)
      : directory_(all), segment_(part), cell_(cell) {}

  static SegmentIterator first_of(const HashDirectory& all) {
    auto* part = static_cast<Segment*>(all.segment_for(0));
    return part == nullptr ? SegmentIterator() : first_from(all, part, part->first_entry());
  }

  // At `cell` of `part`, or if that is null, at the first entry of the segments that follow.
  static SegmentIterator first_from(const HashDirectory& all, Segment* part, Cell* cell) {
    for (; cell == nullptr; cell = part->first_entry()) {
      const std::uint64_t next = part->range().after();
      if (next == 0) return {};
      part = static_cast<Segment*>(all.segment_for(next));
    }
    return {&all, part, cell};
  }

  const HashDirectory* directory_ = nullptr;
  Segment* segment_ = nullptr;
  Cell* cell_ = nullptr;  // null at the end
};

}  // namespace tandem::detail
