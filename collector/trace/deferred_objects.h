#pragma once

// Objects that a marker has found, and has put off until it comes to their region. It does
// so when its stack is full, and when they lie all over the heap: fetching those in the order
// of their addresses spares it a miss of the cache and of the TLB on each.
//
// They take no memory. Each has its recorded bit set, like an object that a mutator has stored, and
// whoever clears that bit shades the object. Only the marker's workers use this class.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "collector/heap/region_table.h"
#include "collector/support/counter.h"
#include "collector/support/side_memory.h"

namespace tandem::detail {

// A worker sets an object's bit and then tests its region's flag, and another lowers the flag and
// then tests the bits. All four are sequentially consistent, so one of the two sees the other.
class DeferredObjects {
 public:
  explicit DeferredObjects(const RegionTable& table)
      : map_(table.map()), flags_(divide_up(table.size(), kWordBits)) {}

  // Exact unless workers are running in parallel.
  [[nodiscard]] bool empty() const { return flagged_regions_.get() == 0; }

  [[gnu::always_inline]] void add(const Object* object) {
    map_.bit_in(&RegionBits::recorded, stored_word(object)).set();
    flag(map_.index_of(stored_word(object)));
  }

  // Also for a region whose taker has had to leave some of its objects.
  [[gnu::always_inline]] void flag(std::size_t region) {
    std::atomic<std::uint64_t>& word = flags_[region / kWordBits];
    if ((word.load() & bit(region)) != 0 || (word.fetch_or(bit(region)) & bit(region)) != 0) return;
    flagged_regions_.add();
    used_words_.raise_to((region / kWordBits) + 1);
  }

  // Lowers the first flag from region `from` on, going round at the end, and returns its region.
  std::optional<std::size_t> take_region(std::size_t from) {
    const std::size_t words = used_words_.get();
    for (std::size_t step = 0; step <= words && words != 0 && !empty(); ++step) {
      const std::size_t index = ((from / kWordBits) + step) % words;
      const std::uint64_t wanted = step == 0 ? ~(bit(from) - 1) : ~std::uint64_t{0};
      while (const std::uint64_t flags = flags_[index].load() & wanted) {
        const std::size_t region = (index * kWordBits) + lowest_bit(flags);
        if ((flags_[index].fetch_and(~bit(region)) & bit(region)) == 0) continue;
        flagged_regions_.subtract(1);
        return region;
      }
    }
    return std::nullopt;
  }

  // For the taker of `region`: the starts of the objects in one of its lines.
  [[nodiscard]] std::uint64_t take_line(std::size_t region, std::size_t line) const {
    std::atomic<std::uint64_t>& word = map_.bits[region].recorded[line];
    return word.load() == 0 ? 0 : word.exchange(0);
  }

 private:
  const HeapMap map_;
  SideTable<std::atomic<std::uint64_t>> flags_;  // a bit for each region
  Counter flagged_regions_;
  Counter used_words_;  // the flags from here on have never been raised
};

}  // namespace tandem::detail
