#pragma once

// Decides which objects a marker defers although its stack has room (see deferred_objects.h). That
// pays for a table whose entries lie all over the heap, if many of them then turn up in each
// region.

#include <cstddef>
#include <cstdint>
#include <span>

#include "collector/support/counter.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {

class DeferralRule {
 public:
  // For a batch of slots, and the objects that they were found to refer to.
  bool defers(std::span<const Slot* const> slots, std::span<const StoredWord> objects) {
    // A tree or a list is left alone, since its next objects are often still in the cache.
    if (objects.size() < kSample ||
        address_of(slots.back()) - address_of(slots.front()) > kWidestTableBytes) {
      return false;
    }
    std::size_t jumps = 0;
    for (std::size_t index = 1; index < kSample; ++index) {
      jumps += std::size_t{region_of(objects[index]) != region_of(objects[index - 1])};
    }
    if (jumps < kSample - 2) return false;
    if (debt_ < kMostDebt) return true;
    debt_ -= objects.size() / kSample;  // so that it tries again, at a small share of the cost
    return false;
  }

  // The marker has gone through the deferred objects of one region.
  void note_region(std::size_t objects) {
    debt_ = saturating_subtract(debt_ + kObjectsWorthARegion, objects);
  }

 private:
  static constexpr std::size_t kSample = 8;
  static constexpr std::size_t kWidestTableBytes = std::size_t{16} << 10;

  // Reading a region's bitmap costs about what the order saves on this many objects. What regions
  // yield less than that adds to a debt, and nothing is deferred while the debt is high.
  static constexpr std::size_t kObjectsWorthARegion = 32;
  static constexpr std::size_t kMostDebt = 32 * kObjectsWorthARegion;

  static std::uintptr_t region_of(StoredWord word) {
    return static_cast<std::uintptr_t>(word) >> kRegionShift;
  }

  std::size_t debt_ = 0;
};

}  // namespace tandem::detail
