#pragma once

// Deque: what a managed object holds in place of a std::deque.

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "tandem/detail/sequence.h"

namespace tandem {

template <class T>
class Deque;

namespace detail {

// Chunks are made whole, so that elements never move. They are small, since many queues are short.
struct DequeShape {
  static constexpr std::size_t kBytes = 512;
  static constexpr const char* kName = "Deque";
  static constexpr const char* kUse = "using a Deque";
};

// The elements lie anywhere under the root. When an end reaches the root's edge, the root becomes
// the middle child of a new one; when both ends are under one child, that child becomes the root.
// So a queue that drifts for ever keeps a tree of the height that its length needs.
template <class T>
struct DequeEnds {
  using Shape = DequeShape;
  static constexpr bool kHasTwoEnds = true;

  static constexpr std::size_t chunk_length() { return kChunkLength<T, Shape>; }

  // Chunks are made whole, so there is nothing to spare them.
  void make_room_for(std::size_t /*count*/) {}

  auto& room_at_back() {
    if (const std::size_t end = first + size; size != 0 && end % chunk_length() != 0) [[likely]] {
      void* last_chunk = chunks.at(end / chunk_length());
      return static_cast<typename Stored<T>::Cell*>(last_chunk)[end % chunk_length()];
    }
    if (size == 0) {
      first = 0;
    } else if (is_at_edge(first + size)) {
      grow();
    }
    return room_at(first + size);
  }
  auto& room_at_front() {
    if (size == 0) {
      first = chunk_length();
    } else if (is_at_edge(first)) {
      grow();
    }
    return room_at(first - 1);
  }
  void add_front() {
    --first;
    ++size;
  }

  void forget_back() {
    --size;
    forget(first + size, first + size - 1);
  }
  void forget_front() {
    --size;
    ++first;
    forget(first - 1, first);
  }

  [[nodiscard]] bool is_at_edge(std::size_t position) const {
    return (position & ((chunks.span() * chunk_length()) - 1)) == 0;
  }

  void grow() {
    constexpr std::size_t kMiddle = ChunkTree<Shape>::kForkWidth / 2;
    const std::size_t positions = chunks.span() * chunk_length();
    chunks.grow(kMiddle);
    first = (kMiddle * positions) + (first % positions);
  }

  auto& room_at(std::size_t position) {
    using Cell = typename Stored<T>::Cell;
    Member<void>& place = chunks.place_for(position / chunk_length());
    if (!place) place = make_inline_array<Cell>(chunk_length());
    return static_cast<Cell*>(place.get())[position % chunk_length()];
  }

  // An empty Deque keeps one chunk, as its root.
  void forget(std::size_t position, std::size_t neighbour) {
    const std::size_t number = position / chunk_length();
    if (size == 0) return chunks.narrow(number, number);
    if (number == neighbour / chunk_length()) return;
    chunks.drop(number, neighbour / chunk_length());
    chunks.narrow(first / chunk_length(), (first + size - 1) / chunk_length());
  }

  ChunkTree<Shape> chunks;
  std::size_t first = 0;
  std::size_t size = 0;
};

template <class T>
inline constexpr bool kIsContainer<Deque<T>> = true;

}  // namespace detail

// A sequence that grows and shrinks at both ends, in bounded time. Threads share it as they would a
// std::deque, and its references and iterators last as those do, but not beyond the Scope.
template <class T>
class Deque : public detail::Sequence<T, detail::DequeEnds<T>> {
  using Base = typename Deque::Sequence;

 public:
  using Base::Base;
  Deque() = default;
  Deque(std::initializer_list<T> values) : Base(values) {}

  using Base::emplace_front;
  using Base::pop_front;
  void push_front(const T& value) { emplace_front(value); }
  void push_front(T&& value) { emplace_front(std::move(value)); }
  template <class Given>
    requires detail::kPassesAsPointer<T, Given*>
  void push_front(Given* object) {
    emplace_front(object);
  }
};

template <std::input_iterator Iterator>
Deque(Iterator, Iterator) -> Deque<std::iter_value_t<Iterator>>;
template <class T>
Deque(std::size_t, T) -> Deque<T>;

}  // namespace tandem
