#pragma once

// The heap is cut into regions of 256 KiB. The pool lends them to spaces, and this is the record of
// one: what every space's regions have in common. What only one kind of space needs is in the
// region's side table (region_table.h).

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "collector/heap/cell_tables.h"
#include "collector/heap/line_set.h"

namespace tandem::detail {

class Space;

// Where the cells were first cut, in a region of cells. All zero in any other. The marker,
// destructors and the checked build all tell the two kinds apart by `bytes`:
// docs/design/extending.md has what each kind must promise.
struct CellLayout {
  std::uint32_t first_offset;  // of the first object, whose header lies before that
  std::uint32_t count;
  std::size_t bytes;
};

// What a region has learned since it left the pool.
struct RegionUse {
  // Fixed while the region is in use.
  CellLayout cells;
  std::uint32_t run_length;   // in regions
  std::uint32_t run_offset;   // from the first region of its run, whose record counts for all
  std::uint32_t birth_cycle;  // the cycle in, or after, which it left the pool

  // The owner's.
  std::uint8_t list;      // which of its space's lists of open regions it belongs on
  bool has_new_objects;   // some memory has been handed out as live since the last trace began
  mutable bool is_mixed;  // see has_mixed_cells()
  std::size_t free_bytes;
  std::size_t carved_bytes;  // handed out since it left the pool

  // The collector's. A trace starts the first four afresh.
  std::size_t live_bytes;          // what its survivors would take if they moved
  std::uint8_t survivor_granules;  // see note_survivor()
  bool chosen_to_move;
  bool holds_dying_object;    // whose destructor is due, so nothing here moves in this cycle
  std::uint8_t failed_moves;  // in a row
  std::uint32_t retry_cycle;  // not worth moving again before this cycle
};

// All zero is a free region. Adjacent regions may be used as one, which is called a run. A region
// has one owner at a time: the thread that took it from the pool or from a list of open regions, or
// else the collector, once it is closed.
struct alignas(64) Region : RegionUse {
  static constexpr std::uint8_t kManySizes = UINT8_MAX;

  [[nodiscard]] std::size_t bytes() const { return run_length * kRegionBytes; }
  [[nodiscard]] std::size_t line_bytes() const { return run_length * kLineBytes; }
  // After a trace.
  [[nodiscard]] bool is_empty() const { return live_bytes == 0 && !has_new_objects; }

  // For each marker. If all survivors have one size, a sweep need not read their headers. Relaxed:
  // the end of the crew's run publishes it.
  void note_survivor(std::size_t cell_bytes) {
    const auto granules =
        static_cast<std::uint8_t>(std::min<std::size_t>(cell_bytes / kGranuleBytes, kManySizes));
    const std::atomic_ref noted(survivor_granules);
    auto seen = noted.load(std::memory_order_relaxed);
    while (seen != granules && seen != kManySizes &&
           !noted.compare_exchange_weak(seen, seen == 0 ? granules : kManySizes,
                                        std::memory_order_relaxed)) [[unlikely]] {
    }
  }
  // 0 if they differ.
  [[nodiscard]] std::size_t granules_of_each_survivor() const {
    return survivor_granules == kManySizes ? 0 : survivor_granules;
  }

  // Null for a free region. Acquire, to see the fields that were ready when the space was set.
  [[nodiscard]] Space* current_space() const { return space.load(std::memory_order_acquire); }

  // A sweep reads the list before it owns the region. Relaxed: if it reads an old one, it does not
  // find the region there, and passes it over.
  [[nodiscard]] std::uint8_t current_list() {
    return std::atomic_ref(list).load(std::memory_order_relaxed);
  }
  void set_list(std::uint8_t index) {
    std::atomic_ref(list).store(index, std::memory_order_relaxed);
  }

  // Whether some of its cells have been cut anew, so that only its CellTables know where they are.
  // Relaxed: either answer is right for the older objects, and the newer are published after it.
  [[nodiscard]] bool has_mixed_cells() const {
    return std::atomic_ref(is_mixed).load(std::memory_order_relaxed);
  }
  void mix_cells() { std::atomic_ref(is_mixed).store(true, std::memory_order_relaxed); }
  [[nodiscard]] std::size_t bytes_of_cell(const void* cell) const {
    return has_mixed_cells() ? CellTables::around(cell).bytes_of(cell) : cells.bytes;
  }

  // Release and acquire pass ownership, with the marks and lines of what was handed out.
  void close() { closed.store(true, std::memory_order_release); }
  [[nodiscard]] bool is_closed() const { return closed.load(std::memory_order_acquire); }

  std::atomic<Space*> space;
  // Set by an owner that leaves the region on no list.
  std::atomic<bool> closed;
  // Some object here has its recorded bit set and is in no stream. Any thread sets it.
  std::atomic<bool> overflowed;
};

}  // namespace tandem::detail
