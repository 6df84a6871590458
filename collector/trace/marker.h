#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "collector/heap/region_table.h"
#include "collector/heap/side_memory.h"
#include "collector/trace/reached_cells.h"
#include "collector/trace/recollection.h"
#include "tandem/detail/large_array.h"
#include "tandem/detail/slot_sink.h"

namespace tandem::detail {

// Marks all that some objects reach, and heals the slots that it passes. Its memory is fixed: what
// does not fit on its stack goes to the recollection.
class Marker final : private SlotSink {
 public:
  Marker(const RegionTable& table, Recollection& recollection, std::size_t stack_entries)
      : table_(table), recollection_(recollection), stack_(stack_entries) {}

  void begin_trace();

  // Heals `slot`, and returns its object; null if it refers to none.
  Object* heal(const Slot& slot) const;

  [[nodiscard]] bool has_reached(const Object* object) const {
    return table_.mark_bit(object).is_set();
  }

  // Each adds to the work for drain().
  void shade(Object* object);
  void shade_from(const Slot& slot);

  // Marks until neither it nor the recollection has anything left. Returns false if there was
  // nothing to mark from the start.
  bool drain();

  // The same, and whenever it has run dry it calls `shade_more()`, until that brings nothing.
  template <class Function>
  void drain_with(Function shade_more) {
    drain();
    for (std::size_t before = SIZE_MAX; std::exchange(before, live_bytes_) != live_bytes_;) {
      shade_more();
      drain();
    }
  }

  // Marks from what has been shaded, and leaves the recollection for later.
  void scan_shaded();

  // What the trace has reached.
  [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] LargeArray* live_large_arrays() const { return live_arrays_; }
  [[nodiscard]] ReachedCells& reached_cells() { return cells_; }

 private:
  void consume(std::span<const Slot* const> slots) override;
  void drain_stack();
  void scan(Object* object);
  void scan_cell(WeakCell& cell, Strength strength);
  void scan_piece_of_array();

  const RegionTable& table_;
  Recollection& recollection_;
  SideVector<Object*> stack_;  // marked, and not scanned yet
  std::size_t depth_ = 0;
  LargeArray* unscanned_arrays_ = nullptr;
  LargeArray* live_arrays_ = nullptr;
  ReachedCells cells_;
  std::size_t live_bytes_ = 0;
};

}  // namespace tandem::detail
