#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "tandem/detail/chunk_tree.h"

namespace tandem::detail {

template <class T>
inline constexpr std::size_t kChunkLength = std::bit_floor(kMostInline<T>);

// An index into a Vector. It remembers the last chunk that it used.
template <class T>
class ChunkIterator {
 public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;
  using reference = T&;
  using pointer = T*;

  ChunkIterator() = default;
  ChunkIterator(const ChunkTree& chunks, difference_type index) : chunks_(&chunks), index_(index) {}
  // NOLINTNEXTLINE(google-explicit-constructor): an iterator is a const_iterator
  operator ChunkIterator<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {*chunks_, index_};
  }

  T& operator*() const {
    const auto index = static_cast<std::size_t>(index_);
    if (index / kChunkLength<T> != chunk_number_) [[unlikely]] {
      chunk_number_ = index / kChunkLength<T>;
      chunk_ = static_cast<T*>(chunks_->at(chunk_number_));
    }
    return chunk_[index % kChunkLength<T>];
  }
  T* operator->() const { return __builtin_addressof(**this); }
  T& operator[](difference_type offset) const { return *(*this + offset); }

  ChunkIterator& operator+=(difference_type offset) {
    index_ += offset;
    return *this;
  }
  ChunkIterator& operator-=(difference_type offset) { return *this += -offset; }
  ChunkIterator& operator++() { return *this += 1; }
  ChunkIterator& operator--() { return *this -= 1; }
  ChunkIterator operator++(int) { return ++*this - 1; }
  ChunkIterator operator--(int) { return --*this + 1; }

  friend ChunkIterator operator+(ChunkIterator at, difference_type offset) { return at += offset; }
  friend ChunkIterator operator+(difference_type offset, ChunkIterator at) { return at += offset; }
  friend ChunkIterator operator-(ChunkIterator at, difference_type offset) { return at -= offset; }
  friend difference_type operator-(const ChunkIterator& left, const ChunkIterator& right) {
    return left.index_ - right.index_;
  }
  friend bool operator==(const ChunkIterator& left, const ChunkIterator& right) {
    return left.index_ == right.index_;
  }
  friend std::strong_ordering operator<=>(const ChunkIterator& left, const ChunkIterator& right) {
    return left.index_ <=> right.index_;
  }

 private:
  const ChunkTree* chunks_ = nullptr;
  difference_type index_ = 0;
  mutable std::size_t chunk_number_ = SIZE_MAX;
  mutable T* chunk_ = nullptr;
};

}  // namespace tandem::detail
