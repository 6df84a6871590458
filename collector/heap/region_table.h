#pragma once

// The heap's address space, and the tables beside it: a record and a side table for each region.
// They lead from an address to its region, its object and its mark, by arithmetic alone.
//
// All three are reserved closed (arch::Reservation), and opened in sections as the heap grows. The
// closed parts of the tables read as zero, so any address in the heap can be looked up.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "arch/linux/pages.h"
#include "collector/heap/region.h"
#include "collector/heap/region_ages.h"
#include "collector/support/atomic_bitmap.h"
#include "tandem/abi/header.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {

using arch::Bytes;

// A region's side table. It takes whole pages, so that it can go back to the OS with its region.
struct alignas(4096) RegionBits {
  // One bit for each granule, set only where an object starts. The exception is a buffer of objects
  // that count as live from their birth: all its marks are set.
  using Bitmap = std::array<std::atomic<std::uint64_t>, kLinesPerRegion>;
  using EraStamp = std::uint16_t;  // the low bits of Phase::era()

  Bitmap marks;     // reached by this cycle's trace, or new since it began
  Bitmap recorded;  // stored by a mutator or deferred by the marker, which has yet to shade it
  std::array<std::atomic<EraStamp>, kLinesPerRegion> eras;  // when each line was last handed out
  std::array<std::uint16_t, kLinesPerRegion> hash_salts;    // see identity_hash.h
  alignas(64) std::array<std::byte, 2304> space_state;      // see Space::state_of()
};
static_assert(sizeof(RegionBits) == 8192);

// One object's bit in one of those bitmaps.
class ObjectBit {
 public:
  ObjectBit(std::atomic<std::uint64_t>& word, std::size_t index) : word_(&word), index_(index) {}

  // All relaxed. A bit publishes nothing: a stale mark only makes a mutator record once more, and
  // the stream entry or the overflow flag that follows a recorded bit is what releases.
  [[nodiscard]] bool is_set() const { return is_in(word_->load(std::memory_order_relaxed)); }
  // True for the one caller that sets it.
  [[nodiscard]] bool try_set() const {
    return !is_set() &&
           (word_->fetch_or(bit(index_), std::memory_order_relaxed) & bit(index_)) == 0;
  }
  // The same, without a locked instruction, for the only thread that may be writing the word.
  [[nodiscard]] bool try_set_alone() const {
    const std::uint64_t bits = word_->load(std::memory_order_relaxed);
    if (is_in(bits)) return false;
    word_->store(bits | bit(index_), std::memory_order_relaxed);
    return true;
  }
  void prefetch() const { __builtin_prefetch(word_, 1); }
  // Sequentially consistent, unlike the rest: see DeferredObjects.
  void set() const { word_->fetch_or(bit(index_)); }
  void clear() const { word_->fetch_and(~bit(index_), std::memory_order_relaxed); }

 private:
  // By a shift, which is one instruction on x86-64 where a mask takes three.
  [[nodiscard]] bool is_in(std::uint64_t bits) const {
    return ((bits >> (index_ % kWordBits)) & 1) != 0;
  }

  std::atomic<std::uint64_t>* word_;
  std::size_t index_;  // only its low bits count
};

// What replaces `stale` now that its object is `forwarded`. It keeps the marks.
inline void* moved_reference(StoredWord stale, Header forwarded) {
  return pointer_at<void>(address_of(forwarded.forwardee()) +
                          (static_cast<std::uintptr_t>(stale) % kGranuleBytes));
}

// In a region without cells, a reference leads to its object's start, but for a tag in its low
// bits.
inline Object* object_in_granule(StoredWord word) {
  return pointer_at<Object>(static_cast<std::uintptr_t>(word) & ~(kGranuleBytes - 1));
}

// The way from an address to its record and its mark, by value. A loop that keeps one in registers
// need not read the table again after each atomic operation.
struct HeapMap {
  [[nodiscard]] bool contains(StoredWord word) const { return offset_of(word) < bytes; }
  // The very region that holds `word`, and the first of that region's run.
  [[nodiscard]] Region& region_at(StoredWord word) const { return regions[index_of(word)]; }
  [[nodiscard]] Region& region_of(StoredWord word) const {
    return *(&region_at(word) - region_at(word).run_offset);
  }

  // The object that `word` refers to, whether by its start, with marks, or by a displaced base
  // class. If the word is stale, so is the result.
  [[nodiscard, gnu::always_inline]] Object* object_at(StoredWord word) const {
    const auto address = static_cast<std::uintptr_t>(word);
    const Region* region = &region_at(word);
    std::uintptr_t start = address & ~(kRegionBytes - 1);
    if (region->run_offset != 0) [[unlikely]] {
      start -= region->run_offset * kRegionBytes;
      region -= region->run_offset;
    }
    if (region->cells.bytes == 0) return object_in_granule(word);
    if (region->has_mixed_cells()) [[unlikely]] {
      return CellTables::around(pointer_at<void>(address)).cell_around(address);
    }
    const std::uintptr_t first = start + region->cells.first_offset;
    return pointer_at<Object>(address - ((address - first) % region->cells.bytes));
  }

  [[nodiscard]] std::size_t index_of(StoredWord word) const {
    return offset_of(word) >> kRegionShift;
  }
  [[nodiscard, gnu::always_inline]] ObjectBit bit_in(RegionBits::Bitmap RegionBits::* bitmap,
                                                     StoredWord word) const {
    const std::size_t offset = offset_of(word);
    return {(bits[offset >> kRegionShift].*bitmap)[offset % kRegionBytes / kLineBytes],
            offset / kGranuleBytes};
  }
  [[nodiscard]] std::size_t offset_of(StoredWord word) const {
    return static_cast<std::uintptr_t>(word) - base;
  }

  std::uintptr_t base;
  std::size_t bytes;
  Region* regions;
  RegionBits* bits;
};

class RegionTable {
 public:
  // A huge page. Its side tables fill whole pages too, of any size.
  static constexpr std::size_t kRegionsPerSection = arch::kHugePageBytes / kRegionBytes;

  // Throws std::bad_alloc if the kernel refuses the address space.
  explicit RegionTable(std::size_t region_count);
  RegionTable(const RegionTable&) = delete;
  RegionTable& operator=(const RegionTable&) = delete;
  ~RegionTable();

  // Opens the sections that hold `regions`, which the caller has to itself. Returns false if the
  // kernel refuses.
  [[nodiscard]] bool open(BitRange regions);
  // The caller has all the regions of these sections to itself. Their records stay open.
  void close(BitRange sections);
  // A bit for each region whose section is open.
  [[nodiscard]] const AtomicBitmap& open_regions() const { return is_open_; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Region& operator[](std::size_t index) const { return regions_[index]; }
  [[nodiscard]] std::uint32_t index_of(const Region& region) const {
    return static_cast<std::uint32_t>(&region - regions_);
  }

  [[nodiscard]] Bytes memory(BitRange regions) const {
    return {base_ + (regions.first * kRegionBytes), regions.count * kRegionBytes};
  }
  [[nodiscard]] Bytes memory(const Region& region) const {
    return memory(BitRange{index_of(region), region.run_length});
  }
  [[nodiscard]] Bytes side_memory(BitRange regions) const {
    return std::as_writable_bytes(std::span(bits_ + regions.first, regions.count));
  }
  [[nodiscard]] RegionBits& bits(const Region& region) const { return bits_[index_of(region)]; }
  [[nodiscard]] const RegionAges& ages() const { return ages_; }

  // The collector's. No flag may be set while another is being cleared.
  void set_evacuation_flag(const Region& region, bool is_set) const;
  [[nodiscard]] bool has_evacuation_flag(const Region& region) const;

  [[nodiscard]] HeapMap map() const {
    return {address_of(base_), size_ * kRegionBytes, regions_, bits_};
  }
  [[nodiscard]] bool contains(StoredWord word) const { return map().contains(word); }

  // Says which regions the coming trace may free objects in, by their numbers; null means all.
  // Relaxed: a change of phase follows, and only Scopes that have latched it ask.
  void condemn(const AtomicBitmap* regions) const {
    condemned_.store(regions, std::memory_order_relaxed);
  }
  [[nodiscard]] const AtomicBitmap* condemned() const {
    return condemned_.load(std::memory_order_relaxed);
  }

  // The rest take an address in the heap.

  [[nodiscard]] bool is_condemned(StoredWord word) const {
    const AtomicBitmap* regions = condemned();
    return regions == nullptr || regions->test(map().index_of(word));
  }

  // During a trace, which takes all that it has not condemned to be alive.
  [[nodiscard]] bool counts_as_reached(const Object* object) const {
    return !is_condemned(stored_word(object)) || mark_bit(object).is_set();
  }

  // Relaxed: the stamp was published with the object.
  [[nodiscard]] RegionBits::EraStamp era_of(const Object* object) const {
    const auto& eras = bits_[map().index_of(stored_word(object))].eras;
    return eras[line_of(address_of(object))].load(std::memory_order_relaxed);
  }

  [[nodiscard]] Region& region_of(const void* pointer) const {
    return map().region_of(stored_word(pointer));
  }
  [[nodiscard, gnu::always_inline]] Object* object_at(StoredWord word) const {
    return map().object_at(word);
  }

  [[nodiscard]] ObjectBit mark_bit(const Object* object) const {
    return map().bit_in(&RegionBits::marks, stored_word(object));
  }
  [[nodiscard]] ObjectBit recorded_bit(const Object* object) const {
    return map().bit_in(&RegionBits::recorded, stored_word(object));
  }

  // Calls `function(Object*)` for each bit of `starts`, a bitmap word for `line` of `region`.
  template <class Function>
  void for_each_object(const Region& region, std::size_t line, std::uint64_t starts,
                       Function function) const {
    std::byte* const first = memory(region).data() + (line * kLineBytes);
    for (; starts != 0; starts &= starts - 1) {
      function(reinterpret_cast<Object*>(first + (lowest_bit(starts) * kGranuleBytes)));
    }
  }

 private:
  std::size_t size_;
  arch::Reservation heap_mapping_;
  arch::Reservation regions_mapping_;
  arch::Reservation bits_mapping_;
  std::byte* base_;
  Region* regions_;
  RegionBits* bits_;
  mutable std::atomic<const AtomicBitmap*> condemned_{nullptr};
  mutable Counter flagged_regions_;
  RegionAges ages_;
  AtomicBitmap is_open_;
  Counter open_record_bytes_;
};

}  // namespace tandem::detail
