#pragma once

// The iterator of a Vector or a Deque, and the loops that go through one a chunk at a time.

#include <algorithm>
#include <bit>
#include <compare>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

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

  // These two are for an iterator over cells. They give the adjacent ones from here on, or up to
  // here: at least one, and at most `most`.
  [[nodiscard]] std::span<T> run_from(std::size_t most) const {
    constexpr std::size_t kLength = kChunkLength<value_type, Shape>;
    const std::size_t rest = kLength - (static_cast<std::size_t>(index_) % kLength);
    return {operator->(), std::min(rest, most)};
  }
  [[nodiscard]] std::span<T> run_until(std::size_t most) const {
    constexpr std::size_t kLength = kChunkLength<value_type, Shape>;
    const std::size_t passed = 1 + (static_cast<std::size_t>(index_ - 1) % kLength);
    const std::size_t count = std::min(passed, most);
    return {(*this - static_cast<difference_type>(count)).operator->(), count};
  }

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

// As std::move() and std::move_backward(), but they look for a chunk once, and not for each cell.

template <class Cell, class Shape>
void move_cells(ChunkIterator<Cell, Shape> first, ChunkIterator<Cell, Shape> last,
                ChunkIterator<Cell, Shape> to) {
  while (first != last) {
    const std::span<Cell> from = first.run_from(static_cast<std::size_t>(last - first));
    const std::span<Cell> into = to.run_from(from.size());
    std::move(from.data(), from.data() + into.size(), into.data());
    first += std::ssize(into);
    to += std::ssize(into);
  }
}

template <class Cell, class Shape>
void move_cells_backward(ChunkIterator<Cell, Shape> first, ChunkIterator<Cell, Shape> last,
                         ChunkIterator<Cell, Shape> to_last) {
  while (first != last) {
    const std::span<Cell> from = last.run_until(static_cast<std::size_t>(last - first));
    const std::span<Cell> into = to_last.run_until(from.size());
    std::move_backward(from.end() - std::ssize(into), from.end(), into.end());
    last -= std::ssize(into);
    to_last -= std::ssize(into);
  }
}

}  // namespace tandem::detail
