#pragma once

// A vector for Tandem's own threads, where its length follows the heap's. A std::vector grows,
// fills, sorts and frees itself in one step each, and a mutator on the same core would wait for the
// whole of that. This one gives way meanwhile (give_way.h), so it must not be used under a lock.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "arch/linux/pages.h"
#include "collector/support/side_memory.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

// Whatever adds to it throws std::bad_alloc if memory is refused, and has then changed nothing.
template <class T, class Allocator = SideAllocator<T>>
class WorkList {
 public:
  WorkList() = default;
  explicit WorkList(const Allocator& allocator) : items_(allocator) {}
  WorkList(std::size_t count, T value, const Allocator& allocator = {}) : WorkList(allocator) {
    items_.reserve(count);
    while (size() < count) {
      items_.resize(std::min(count, size() + kItemsOfPiece), value);
      give_way_after(kStepsOfPiece);
    }
  }
  // The two lists' allocators must be equal.
  WorkList(WorkList&&) noexcept = default;
  WorkList& operator=(WorkList&& other) noexcept {
    WorkList taken(std::move(other));
    items_.swap(taken.items_);
    return *this;
  }
  ~WorkList() { release_most_pages(); }

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::size_t capacity() const { return items_.capacity(); }

  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  [[nodiscard]] T& back() { return items_.back(); }
  [[nodiscard]] auto begin() { return items_.begin(); }
  [[nodiscard]] auto end() { return items_.end(); }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }

  [[gnu::noinline]] void reserve(std::size_t count) {
    if (count <= capacity()) return;
    WorkList larger(items_.get_allocator());
    larger.items_.reserve(count);
    for (std::span<const T> rest = items_; !rest.empty();) {
      const std::span<const T> piece = rest.first(std::min(rest.size(), kItemsOfPiece));
      larger.items_.insert(larger.end(), piece.begin(), piece.end());
      rest = rest.subspan(piece.size());
      give_way_after(kStepsOfPiece);
    }
    *this = std::move(larger);
  }

  void push_back(T item) {
    if (size() == capacity()) [[unlikely]] {
      reserve(std::max<std::size_t>(2 * size(), 1));
    }
    items_.push_back(item);
  }
  void pop_back() { items_.pop_back(); }
  // It keeps its memory.
  void shorten_to(std::size_t count) { items_.resize(std::min(count, size())); }

  template <class Before = std::less<>>
  void sort(Before before = {}) {
    std::ranges::sort(items_, [&](const T& left, const T& right) {
      give_way_after(1);
      return before(left, right);
    });
  }

 private:
  static_assert(std::is_trivially_destructible_v<T>);
  static constexpr std::size_t kBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  // A piece is about a page, whose fault takes longer than its items do.
  static constexpr std::size_t kItemsOfPiece = 4096 / kBytes;
  static constexpr std::size_t kStepsOfPiece = 64;

  // Freeing a block gives all its pages back to the kernel at once, so most of them go beforehand.
  // A small block is left alone, since malloc may keep it and use its pages again.
  void release_most_pages() {
    constexpr std::size_t kBytesAtOnce = std::size_t{1} << 20;
    arch::Bytes rest(reinterpret_cast<std::byte*>(items_.data()), capacity() * kBytes);
    for (; rest.size() > kBytesAtOnce; rest = rest.subspan(kBytesAtOnce)) {
      arch::offer_pages(rest.first(kBytesAtOnce));
      give_way();
    }
  }

  std::vector<T, Allocator> items_;
};

// As the remove_if() of a std::list, which would free all that it removes in one step at its end.
template <class List, class Predicate>
void erase_giving_way(List& list, Predicate is_unwanted) {
  constexpr std::size_t kStepsOfNode = 16;
  for (auto node = list.begin(); node != list.end();) {
    node = is_unwanted(*node) ? list.erase(node) : std::next(node);
    give_way_after(kStepsOfNode);
  }
}

}  // namespace tandem::detail
