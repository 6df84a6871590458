#pragma once

// What the threads of a round show of themselves. Relaxed throughout, here and in all steering: it
// shapes timing, and any ordering that it gave could hide a race from ThreadSanitizer.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "stress/harness/settings.h"

namespace tandem::stress {

template <class T>
class Relaxed {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  void add(T amount) { value_.fetch_add(amount, std::memory_order_relaxed); }
  bool replace(T from, T to) {
    return value_.compare_exchange_strong(from, to, std::memory_order_relaxed);
  }

 private:
  std::atomic<T> value_{};
};

struct alignas(64) Seat {
  Relaxed<std::uint64_t> operations;  // checked in this round
  Relaxed<bool> is_lingering;
};

struct Crew {
  [[nodiscard]] std::uint64_t operations() const {
    std::uint64_t total = 0;
    for (std::size_t at = 0, end = size.get(); at < end; ++at) total += seats[at].operations.get();
    return total;
  }

  Relaxed<std::size_t> size;  // 0 tells the Workers to stop
  std::array<Seat, kMostThreads> seats;
};

inline constinit Crew crew;
inline constinit thread_local Seat* own_seat = nullptr;  // null on any thread but a Worker's

// Gives up the core for the shortest time that the kernel can measure.
void nap();

}  // namespace tandem::stress
