#pragma once

// The test by which the inline store barrier passes over nearly all stores. It is the same few
// instructions whatever the collector is doing: each Scope gets the table and the masks that suit
// its phase.

#include <cstdint>

#include "tandem/abi/layout.h"

namespace tandem::detail {

#ifdef __has_feature
constexpr bool kSanitizesThreads = __has_feature(thread_sanitizer);
#elif defined(__SANITIZE_THREAD__)
constexpr bool kSanitizesThreads = true;
#else
constexpr bool kSanitizesThreads = false;
#endif

// What a region's objects and slots are to the barrier (heap/region_ages.h). Each is 0 or 1.
// They are not bool, or GCC would branch between them.
struct RegionAge {
  std::uint8_t is_young;
  std::uint8_t is_old;
};

inline constexpr RegionAge kYoungAndOld{.is_young = 1, .is_old = 1};

// A mask of 0 sends every address to the first entry. So the default catches every store.
struct StoreFilter {
  // Whether `pointer` counts as young and `slot` as old. Any word may index the table, and one
  // outside the heap is at worst caught for nothing. There is no branch, since the ages of a
  // program's objects are hard to predict.
  [[nodiscard, gnu::always_inline]] bool catches(const void* slot, const void* pointer) const {
    return (read(ages[index_of(pointer) & pointer_mask].is_young) &
            read(ages[index_of(slot) & slot_mask].is_old)) != 0;
  }

  [[gnu::always_inline]] static std::uint32_t index_of(const void* address) {
    return static_cast<std::uint32_t>(address_of(address) >> kRegionShift);
  }

  // Relaxed: a region has its age before a reference to it is published, and a grace period follows
  // its promotion. A plain load can be merged with the test, and either value is safe, but TSan
  // cannot know that.
  [[gnu::always_inline]] static std::uint8_t read(const std::uint8_t& flag) {
    return kSanitizesThreads ? __atomic_load_n(&flag, __ATOMIC_RELAXED) : flag;
  }

  const RegionAge* ages = &kYoungAndOld;
  std::uint32_t pointer_mask = 0;
  std::uint32_t slot_mask = 0;
};

}  // namespace tandem::detail
