#pragma once

// A table that grows without a lock, and whose elements stay in place until the process ends. All
// zero bytes must be a valid T, since a walker may see an element before its owner has touched it.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

#include "arch/linux/pages.h"
#include "arch/linux/sanitizers.h"
#include "collector/support/side_memory.h"

namespace tandem::detail {

template <class T>
class StableTable {
 public:
  // As an acquire, it sees the segments of the elements that it counts. It is seq_cst, as append()
  // is, so that a grace period cannot overlook a new thread that has not seen it begin.
  [[nodiscard]] std::uint32_t size() const { return size_.load(std::memory_order_seq_cst); }

  T& operator[](std::uint32_t index) const {
    const std::size_t segment = segment_of(index);
    // Acquire pairs with the installing swap.
    return segments_[segment].load(std::memory_order_acquire)[index - first_index(segment)];
  }

  // Returns the index of a new element. Throws std::bad_alloc if the cap or the OS refuses memory.
  std::uint32_t append(SideUse use) {
    return side_memory_bytes.charge_for(sizeof(T), use, [this] {
      std::uint32_t index = size();
      do {
        ensure_segment(segment_of(index));
        // It publishes the segment to walkers, and is seq_cst as in size().
      } while (!size_.compare_exchange_weak(index, index + 1, std::memory_order_seq_cst));
      sanitizer::acquire(this);
      return index;
    });
  }

  // Maps the room for an element that is yet to be appended. It throws as append() does.
  void map_element(std::uint32_t index) { ensure_segment(segment_of(index)); }

  template <class Function>
  void for_each(Function function) const {
    for (std::uint32_t index = 0, end = size(); index < end; ++index) function((*this)[index]);
  }

 private:
  static constexpr std::size_t kFirstSegmentSize = 128;  // each later one is twice the last

  static std::size_t segment_of(std::size_t index) {
    return static_cast<std::size_t>(
        std::countr_zero(std::bit_floor((index / kFirstSegmentSize) + 1)));
  }
  static std::size_t first_index(std::size_t segment) {
    return (kFirstSegmentSize << segment) - kFirstSegmentSize;
  }

  void ensure_segment(std::size_t segment) {
    if (segment >= segments_.size()) throw std::bad_alloc();
    T* installed = segments_[segment].load(std::memory_order_acquire);  // as in operator[]
    if (installed != nullptr) return;
    arch::Mapping mapping((kFirstSegmentSize << segment) * sizeof(T));
    sanitizer::release(this);  // TSan takes mmap for a write
    // Release and acquire order the mapping before any use of it, whoever wins.
    if (segments_[segment].compare_exchange_strong(installed, reinterpret_cast<T*>(mapping.data()),
                                                   std::memory_order_acq_rel)) {
      mapping.leak();
    }
  }

  std::array<std::atomic<T*>, 24> segments_{};
  std::atomic<std::uint32_t> size_{0};
};

}  // namespace tandem::detail
