#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "tandem/detail/hash_segment.h"

namespace tandem::detail {

// Goes through a HashMap's segments in the order of their hashes.
template <class Cell, class Entry>
struct SegmentIterator {
  using Segment = HashSegment<Cell>;
  using value_type = std::remove_const_t<Entry>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::forward_iterator_tag;
  using reference = Entry&;
  using pointer = Entry*;

  // NOLINTNEXTLINE(google-explicit-constructor): an iterator is a const_iterator
  operator SegmentIterator<Cell, const Entry>() const
    requires(!std::is_const_v<Entry>)
  {
    return {directory, segment, index};
  }

  Entry& operator*() const { return segment->cell(index).entry; }
  Entry* operator->() const { return &**this; }

  SegmentIterator& operator++() { return *this = first_from(*directory, segment, index + 1); }
  SegmentIterator operator++(int) {
    const SegmentIterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const SegmentIterator& left, const SegmentIterator& right) {
    return left.segment == right.segment && left.index == right.index;
  }

  static SegmentIterator first_from(const HashDirectory& all, Segment* part, std::size_t from) {
    for (; part != nullptr; from = 0) {
      const std::size_t found = part->size() == 0 ? Segment::kNowhere : part->next_entry(from);
      if (found != Segment::kNowhere) return {&all, part, found};
      const std::uint64_t next = part->range().after();
      part = next == 0 ? nullptr : static_cast<Segment*>(all.segment_for(next));
    }
    return {};
  }

  const HashDirectory* directory = nullptr;
  Segment* segment = nullptr;  // null at the end
  std::size_t index = 0;
};

}  // namespace tandem::detail
