#pragma once

// Side memory of a bounded size that is handed out in order, and all given back at once. Only what
// has been handed out is counted, since the rest is never touched. Lock-free, on any thread.

#include <cstddef>

#include "arch/linux/pages.h"
#include "collector/support/side_memory.h"

namespace tandem::detail {

class SideArena {
 public:
  // Throws std::bad_alloc if the kernel refuses the addresses.
  explicit SideArena(std::size_t bytes) : mapping_(bytes), bytes_(bytes) {}
  SideArena(const SideArena&) = delete;
  SideArena& operator=(const SideArena&) = delete;
  ~SideArena() { side_memory_bytes.subtract(used_.get()); }

  // Zero bytes. Null if the arena is full, or the heap is.
  std::byte* try_take(std::size_t bytes) {
    if (!side_memory_bytes.try_charge(bytes, SideUse::handles)) return nullptr;
    for (std::size_t used = used_.get(); used + bytes <= bytes_; used = used_.get()) {
      if (used_.replace(used, used + bytes)) return mapping_.data() + used;
    }
    side_memory_bytes.subtract(bytes);
    return nullptr;
  }

  [[nodiscard]] arch::Bytes used() const { return {mapping_.data(), used_.get()}; }
  [[nodiscard]] std::size_t capacity_bytes() const { return bytes_; }

 private:
  arch::Mapping mapping_;
  std::size_t bytes_;
  Counter used_;
};

}  // namespace tandem::detail
