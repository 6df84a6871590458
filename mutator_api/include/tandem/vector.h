#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>
#include <utility>

#include "tandem/detail/chunk_iterator.h"
#include "tandem/detail/chunk_tree.h"
#include "tandem/detail/container_errors.h"

namespace tandem {

// A sequence that grows a chunk at a time, so that no push_back() copies more than 4 KiB. Threads
// share it as they would a std::vector. References and iterators last for the Scope, or until the
// size changes. An index out of range throws std::out_of_range.
template <class T>
class Vector {
 public:
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = detail::ChunkIterator<T>;
  using const_iterator = detail::ChunkIterator<const T>;

  Vector() = default;
  Vector(std::initializer_list<T> values) : Vector(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Vector(Iterator first, Iterator last) {
    std::copy(first, last, std::back_inserter(*this));
  }

  // A move leaves `other` empty. To copy, which takes long, pass begin() and end().
  // NOLINTBEGIN(*-noexcept-move*): storing a Member throws outside a Scope
  Vector(Vector&& other) { *this = std::move(other); }
  Vector& operator=(Vector&& other) {
    chunks_ = std::exchange(other.chunks_, {});
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  // NOLINTEND(*-noexcept-move*)

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  T& operator[](std::size_t index) { return element(index); }
  const T& operator[](std::size_t index) const { return element(index); }
  [[nodiscard]] T& at(std::size_t index) { return element(index); }
  [[nodiscard]] const T& at(std::size_t index) const { return element(index); }
  [[nodiscard]] T& front() { return element(0); }
  [[nodiscard]] const T& front() const { return element(0); }
  [[nodiscard]] T& back() { return element(size_ - 1); }
  [[nodiscard]] const T& back() const { return element(size_ - 1); }

  [[nodiscard]] iterator begin() { return {chunks_, 0}; }
  [[nodiscard]] const_iterator begin() const { return {chunks_, 0}; }
  [[nodiscard]] iterator end() { return begin() + std::ssize(*this); }
  [[nodiscard]] const_iterator end() const { return begin() + std::ssize(*this); }
  [[nodiscard]] const_iterator cbegin() const { return begin(); }
  [[nodiscard]] const_iterator cend() const { return end(); }

  // If it throws, the Vector is as it was.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it may be an element that is about to move
  void push_back(T value) {
    chunk_with_room()[size_ % kChunkLength] = std::move(value);
    ++size_;
  }
  template <class... Args>
  T& emplace_back(Args&&... args) {
    push_back(T(std::forward<Args>(args)...));
    return back();
  }

  void pop_back() {
    detail::drop_references(back());
    // One empty chunk stays, so that pushing and popping at a boundary allocates nothing.
    if (--size_ % kChunkLength == 0) chunks_.drop((size_ / kChunkLength) + 1);
  }

  void clear() {
    chunks_ = {};
    size_ = 0;
  }

  // The rest take time for each element that they add, remove or shift.

  void resize(std::size_t size) {
    while (size_ > size) pop_back();
    while (size_ < size) emplace_back();
  }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): as in push_back()
  iterator insert(const_iterator position, T value) {
    const difference_type index = position - cbegin();
    push_back(std::move(value));
    std::rotate(begin() + index, end() - 1, end());
    return begin() + index;
  }
  iterator erase(const_iterator position) { return erase(position, position + 1); }
  iterator erase(const_iterator first, const_iterator last) {
    const iterator gap = begin() + (first - cbegin());
    if (last > cend()) detail::throw_no_such_element(size_, size_);
    if (first != last) std::move(gap + (last - first), end(), gap);
    for (; first < last; ++first) pop_back();
    return gap;
  }

  friend bool operator==(const Vector& left, const Vector& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }

  void visit(Visitor& visitor) const { visitor(chunks_); }

 private:
  static constexpr std::size_t kChunkLength = detail::kChunkLength<T>;

  [[nodiscard, gnu::always_inline]] T& element(std::size_t index) const {
    if (index >= size_) [[unlikely]] {
      detail::throw_no_such_element(index, size_);
    }
    return static_cast<T*>(chunks_.at(index / kChunkLength))[index % kChunkLength];
  }

  // The first chunk starts small and doubles. The others are made whole.
  T* chunk_with_room() {
    static_assert(sizeof(T) <= detail::kMaxInlineArrayBytes,
                  "tandem: an element takes 4 KiB at most; keep a larger one behind a Member");
    Member<void>& place = chunks_.place_for(size_ / kChunkLength);
    const std::span<T> chunk = detail::inline_array_at<T>(place.get());
    if (size_ % kChunkLength < chunk.size()) [[likely]] {
      return chunk.data();
    }
    T* larger =
        detail::make_inline_array<T>(std::min(std::max<std::size_t>(2 * size_, 4), kChunkLength));
    std::move(chunk.begin(), chunk.end(), larger);
    place = larger;
    return larger;
  }

  detail::ChunkTree chunks_;
  std::size_t size_ = 0;
};

}  // namespace tandem
