#pragma once

// A figure for statistics or pacing that any thread may change. Relaxed throughout: nothing is
// published through it.

#include <atomic>
#include <cstddef>

namespace tandem::detail {

class Counter {
 public:
  [[nodiscard]] std::size_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::size_t value) { value_.store(value, std::memory_order_relaxed); }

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

 private:
  std::atomic<std::size_t> value_{0};
};

constexpr std::size_t saturating_subtract(std::size_t from, std::size_t amount) {
  return from > amount ? from - amount : 0;
}

constexpr std::size_t divide_up(std::size_t amount, std::size_t unit) {
  return (amount + unit - 1) / unit;
}

}  // namespace tandem::detail
