#pragma once

// The iterator of a Vector or a Deque.

#include <algorithm>
#include <bit>
#include <compare>
#include <cstddef>
#include <iterator>
#include <type_traits>

#include "tandem/detail/chunk_tree.h"
#include "tandem/detail/stored.h"

namespace tandem::detail {

template <class T, class Shape>
inline constexpr std::size_t kChunkLength =
    std::bit_floor(std::max<std::size_t>(Shape::kBytes / sizeof(typename Stored<T>::Cell), 1));

// A position in a ChunkTree. It finds its chunk anew each time. Remembering that would seldom help
// the standard's algorithms, which read through copies of an iterator, and makes those slower.
template <class T, class Shape>
class ChunkIterator {
 public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;
  using reference = T&;
  using pointer = T*;

  ChunkIterator() = default;
  ChunkIterator(const ChunkTree<Shape>& chunks, difference_type index)
      : chunks_(&chunks), index_(index) {}
  // NOLINTNEXTLINE(google-explicit-constructor): an iterator is a const_iterator
  operator ChunkIterator<const T, Shape>() const
    requires(!std::is_const_v<T>)
  {
    return {*chunks_, index_};
  }

  [[gnu::always_inline]] T& operator*() const {
    using Storage = Stored<value_type>;
    constexpr std::size_t kLength = kChunkLength<value_type, Shape>;
    const auto index = static_cast<std::size_t>(index_);
    void* chunk = chunks_->at(index / kLength);
    return Storage::value_in(static_cast<typename Storage::Cell*>(chunk)[index % kLength]);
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
  const ChunkTree<Shape>* chunks_ = nullptr;
  difference_type index_ = 0;
};

}  // namespace tandem::detail
