#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "arch/linux/pages.h"

namespace tandem::detail {

// Tells a walk between cycles which objects are fully built. A constructor may publish `this`, and
// `visit` must not meet such an object. While one of these lives, threads stamp the memory that
// they take to allocate from. For the collector's thread, between cycles.
class NewbornLines {
 public:
  // Waits for a grace period, as settle() does. `heap` is all of the heap's address space.
  explicit NewbornLines(arch::Bytes heap);
  NewbornLines(const NewbornLines&) = delete;
  NewbornLines& operator=(const NewbornLines&) = delete;
  ~NewbornLines();

  // Waits until every object that exists now is built. At most 254 times.
  void settle();

  [[nodiscard]] bool is_built(const void* object) const;

  // Inside a Scope: the caller has taken memory in which objects will start.
  static void note(const void* start, std::size_t bytes) {
    // Acquire, to see the table. A Scope that misses it ends before the first settle() does.
    if (const NewbornLines* lines = watching_.load(std::memory_order_acquire)) [[unlikely]] {
      lines->stamp(start, bytes);
    }
  }

 private:
  void stamp(const void* start, std::size_t bytes) const;
  [[nodiscard]] std::atomic<std::uint8_t>* stamp_of(const void* address) const;

  static std::atomic<const NewbornLines*> watching_;

  const std::byte* heap_;
  arch::Mapping stamps_;  // for each line, the round in which it was taken; 0 before the first
  std::atomic<std::uint8_t> round_{0};
};

}  // namespace tandem::detail
