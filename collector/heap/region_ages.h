#pragma once

// Which regions are young and which are old, in the form that the inline store barrier reads
// (abi/store_filter.h). The low bits of a region's address are its index. There are enough of them
// to tell the heap's regions apart, so the filters are exact for addresses in the heap.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "arch/linux/pages.h"
#include "tandem/abi/store_filter.h"

namespace tandem::detail {

class RegionAges {
 public:
  // Throws std::bad_alloc if the kernel refuses the address space.
  explicit RegionAges(std::size_t region_count)
      : size_(std::bit_ceil(std::max(region_count, kFewestEntries))),
        mapping_(2 * size_ * sizeof(RegionAge)) {
    for_young_traces()->is_old = 1;
  }

  // Relaxed, for the reason at StoreFilter::read().
  void set(const void* region, bool is_young) const {
    const std::size_t index = StoreFilter::index_of(region) & mask();
    const auto write = [](std::uint8_t& flag, bool value) {
      std::atomic_ref(flag).store(value ? 1 : 0, std::memory_order_relaxed);
    };
    write(ages()[index].is_old, !is_young);
    write(ages()[index].is_young, is_young);
    write(for_young_traces()[index].is_young, is_young);
  }

  // The filters, by what they catch.
  [[nodiscard]] static StoreFilter no_store() { return {.ages = &kAgeless}; }
  [[nodiscard]] StoreFilter young_in_old() const { return {ages(), mask(), mask()}; }
  [[nodiscard]] StoreFilter young_in_any() const { return {for_young_traces(), mask(), 0}; }

 private:
  // Unused entries take no memory, and make it rare for a stack or null to share a region's.
  static constexpr std::size_t kFewestEntries = std::size_t{1} << 16;
  static constexpr RegionAge kAgeless{};

  [[nodiscard]] std::uint32_t mask() const { return static_cast<std::uint32_t>(size_ - 1); }
  [[nodiscard]] RegionAge* ages() const { return reinterpret_cast<RegionAge*>(mapping_.data()); }
  // A second table, whose first entry stays old.
  [[nodiscard]] RegionAge* for_young_traces() const { return ages() + size_; }

  std::size_t size_;
  arch::Mapping mapping_;
};

}  // namespace tandem::detail
