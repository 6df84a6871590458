#include "collector/heap/region_table.h"

#include "collector/workers/give_way.h"

namespace tandem::detail {

RegionTable::RegionTable(std::size_t region_count)
    : size_(region_count),
      heap_mapping_(size_ * kRegionBytes, arch::kHugePageBytes, arch::Access::none),
      regions_mapping_(size_ * sizeof(Region), 0, arch::Access::read),
      bits_mapping_(size_ * sizeof(RegionBits), 0, arch::Access::read),
      base_(heap_mapping_.data()),
      regions_(reinterpret_cast<Region*>(regions_mapping_.data())),
      bits_(reinterpret_cast<RegionBits*>(bits_mapping_.data())),
      ages_(size_),
      is_open_(size_) {}

// Two threads may open one section at once, for different regions. Its bits are set last, so
// whoever finds them set comes after a call of the kernel that has opened it.
bool RegionTable::open(BitRange regions) {
  if (is_open_.count(regions) == regions.count) return true;
  const RightOfWay right_of_way;
  const std::size_t first = regions.first / kRegionsPerSection * kRegionsPerSection;
  const BitRange sections{first, align_up(regions.end(), kRegionsPerSection) - first};

  const std::size_t record_bytes = align_up(sections.end() * sizeof(Region), arch::page_bytes());
  if (const std::size_t done = open_record_bytes_.get(); done < record_bytes) {
    if (!regions_mapping_.open({regions_mapping_.data() + done, record_bytes - done})) return false;
    open_record_bytes_.raise_to(record_bytes);
  }
  // The smaller goes first, because it stays open if the other is refused.
  if (!bits_mapping_.open(side_memory(sections)) || !heap_mapping_.open(memory(sections))) {
    return false;
  }
  is_open_.set(sections);
  return true;
}

void RegionTable::close(BitRange sections) {
  if (!is_open_.try_take(sections)) return;
  const RightOfWay right_of_way;
  heap_mapping_.close(memory(sections));
  bits_mapping_.close(side_memory(sections));
}

// Relaxed: only the collector asks, and it sets the flags itself.
bool RegionTable::has_evacuation_flag(const Region& region) const {
  return evacuation_flag(stored_word(memory(region).data())).load(std::memory_order_relaxed);
}

// Relaxed, for the reason in the load barrier. The test keeps untouched pages of the table
// uncommitted.
void RegionTable::set_evacuation_flag(const Region& region, bool is_set) const {
  if (has_evacuation_flag(region) == is_set) return;
  evacuation_flag(stored_word(memory(region).data())).store(is_set, std::memory_order_relaxed);
  if (is_set) {
    if (flagged_regions_.add() == 1) {
      evacuation_flags_in_use.store(evacuation_flags, std::memory_order_relaxed);
    }
  } else if (flagged_regions_.subtract(1) == 0) {
    evacuation_flags_in_use.store(nullptr, std::memory_order_relaxed);
  }
}

RegionTable::~RegionTable() {
  for (std::size_t index = 0; index < size_ && flagged_regions_.get() != 0; ++index) {
    set_evacuation_flag(regions_[index], false);
  }
}

}  // namespace tandem::detail
