#pragma once

// Figures for statistics or pacing that any thread may change. Relaxed throughout: nothing is
// published through them.

#include <atomic>
#include <cstddef>

namespace tandem::detail {

template <class T>
class Figure {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }

 protected:
  std::atomic<T> value_{T{}};
};

class Counter : public Figure<std::size_t> {
 public:
  // Both return the new value.
  std::size_t add(std::size_t amount = 1) {
    return value_.fetch_add(amount, std::memory_order_relaxed) + amount;
  }
  std::size_t subtract(std::size_t amount) {
    return value_.fetch_sub(amount, std::memory_order_relaxed) - amount;
  }

  // Adds nothing, and returns false, if the sum would pass `limit`.
  bool add_within(std::size_t amount, std::size_t limit) {
    std::size_t seen = get();
    while (seen + amount <= limit) {
      if (value_.compare_exchange_weak(seen, seen + amount, std::memory_order_relaxed)) return true;
    }
    return false;
  }

  void raise_to(std::size_t least) {
    for (std::size_t seen = get(); seen < least && !replace(seen, least);) seen = get();
  }

  // Changes nothing, and returns false, unless it is still `seen`.
  bool replace(std::size_t seen, std::size_t value) {
    return value_.compare_exchange_strong(seen, value, std::memory_order_relaxed);
  }
};

constexpr std::size_t saturating_subtract(std::size_t from, std::size_t amount) {
  return from > amount ? from - amount : 0;
}

constexpr std::size_t divide_up(std::size_t amount, std::size_t unit) {
  return (amount + unit - 1) / unit;
}

}  // namespace tandem::detail
