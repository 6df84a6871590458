#pragma once

// Vector: what a managed object holds in place of a std::vector.

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>

#include "tandem/detail/sequence.h"

namespace tandem {

template <class T>
class Vector;

namespace detail {

struct VectorShape {
  static constexpr std::size_t kBytes = kMaxInlineArrayBytes;
  static constexpr const char* kName = "Vector";
  static constexpr const char* kUse = "using a Vector";
};

// The first chunk starts small and doubles. The others are made whole, and never change.
template <class T>
struct VectorEnds {
  using Shape = VectorShape;
  static constexpr bool kHasTwoEnds = false;

  static constexpr std::size_t chunk_length() { return kChunkLength<T, Shape>; }

  // Returns the chunk, which has at least `length` cells, or is whole.
  auto* chunk_of(std::size_t number, std::size_t length) {
    using Cell = typename Stored<T>::Cell;
    if (number == chunks.span()) chunks.grow(0);
    Member<void>& place = chunks.place_for(number);
    const std::span<Cell> chunk = inline_array_at<Cell>(place.get());
    if (std::min(length, chunk_length()) <= chunk.size()) [[likely]] {
      return chunk.data();
    }
    auto* larger = make_inline_array<Cell>(
        std::min(std::max({length, 2 * size, std::size_t{4}}), chunk_length()));
    for (std::size_t i = 0; i < chunk.size(); ++i) assign_cell(larger[i], std::move(chunk[i]));
    place = larger;
    return larger;
  }

  // Spares the first chunk its doublings on the way to `count` elements.
  void make_room_for(std::size_t count) {
    if (count > size) chunk_of(0, count);
  }

  [[gnu::always_inline]] auto& room_at_back() {
    const std::size_t offset = size % chunk_length();
    if (offset != 0) [[likely]] {
      const auto chunk =
          inline_array_at<typename Stored<T>::Cell>(chunks.at(size / chunk_length()));
      if (offset < chunk.size()) [[likely]] {
        return chunk[offset];
      }
    }
    return chunk_of(size / chunk_length(), offset + 1)[offset];
  }

  // One empty chunk stays, so that pushing and popping at a boundary allocates nothing.
  void forget_back() {
    if (--size % chunk_length() == 0)
      chunks.drop((size / chunk_length()) + 1, size / chunk_length());
  }

  static constexpr std::size_t first = 0;  // NOLINT(*-identifier-naming): a Deque's is a field
  ChunkTree<Shape> chunks;
  std::size_t size = 0;
};

template <class T>
inline constexpr bool kIsContainer<Vector<T>> = true;

}  // namespace detail

// A sequence that grows a chunk at a time, so that no push_back() copies more than 4 KiB. Threads
// share it as they would a std::vector. References and iterators last for the Scope, or until the
// size changes. An index out of range throws std::out_of_range.
template <class T>
class Vector : public detail::Sequence<T, detail::VectorEnds<T>> {
 public:
  using Vector::Sequence::Sequence;
  Vector() = default;
  Vector(std::initializer_list<T> values) : Vector::Sequence(values) {}

  // After it, no element moves until there are more than `count`. It sets aside one chunk at most.
  void reserve(std::size_t count) { this->ends().make_room_for(count); }

  // The end of the last chunk that is in use.
  [[nodiscard]] std::size_t capacity() const {
    const std::size_t length = this->ends().chunk_length();
    if (this->size() >= length) return detail::align_up(this->size(), length);
    return detail::inline_array_at<std::byte>(this->ends().chunks.at(0)).size();
  }

  template <class Never = void>
  void data() const {
    static_assert(!std::is_void_v<Never>,
                  "tandem: a Vector is in chunks, so it has no data(); use iterators, or an Array");
  }
};

template <std::input_iterator Iterator>
Vector(Iterator, Iterator) -> Vector<std::iter_value_t<Iterator>>;
template <class T>
Vector(std::size_t, T) -> Vector<T>;

}  // namespace tandem
