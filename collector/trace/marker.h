#pragma once

// Marks all that some objects reach, and heals the slots that it passes. The collector's thread
// calls it, and it brings in the crew when there is enough to do.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>

#include "collector/trace/mark_worker.h"
#include "collector/trace/recollection.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

class Marker {
 public:
  struct Settings {
    std::size_t stack_entries;
    std::size_t work_before_sharing;  // waking the crew costs as much as this many scans
  };

  Marker(const RegionTable& table, Recollection& recollection, Crew& crew, Settings settings);
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;

  void begin_trace();
  // For a trace of just `regions`, in a pause of `enclosing`. It passes on the other objects that
  // mutators record, and takes weak references for strong ones.
  void begin_nested_trace(const AtomicBitmap& regions, Marker& enclosing);
  // From now on drain() runs `interlude` whenever that is due. Null ends this.
  void pause_for(Interlude* interlude) { interlude_ = interlude; }

  // Heals `slot`, and returns its object; null if it refers to none.
  Object* heal(const Slot& slot) const { return heal_slot(team_.table, slot); }

  [[nodiscard]] bool has_reached(const Object* object) const { return team_.has_reached(object); }

  // Each adds to the work for drain().
  void shade(Object* object) {
    own().shade(object);
    give_way_after(1);
  }
  void shade_from(const Slot& slot) {
    if (Object* object = heal(slot)) shade(object);
  }
  // For one of any number of slots. It may scan, so that they do not overflow the stack.
  void shade_root(const Slot& slot) {
    make_room();
    shade_from(slot);
  }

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
  void scan_shaded() { scan_until(nullptr); }

  // What the trace has reached.
  [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] std::size_t work() const { return work_; }  // see MarkWorker::Findings
  [[nodiscard]] LargeArray* live_large_arrays() const { return live_arrays_; }
  [[nodiscard]] ReachedCells& reached_cells() { return cells_; }

  [[nodiscard]] std::size_t deferrals() const { return deferrals_; }  // in all its traces

 private:
  MarkWorker& own() { return workers_.front(); }
  // Returns whether it has scanned.
  bool make_room() {
    if (!own().is_half_full()) return false;
    scan_until(interlude_);
    return true;
  }
  void scan_until(const Interlude* interlude);
  void scan_in_parallel();
  void take_findings(MarkWorker& worker);
  void scan_cell(WeakCell& cell);

  const std::size_t work_before_sharing_;
  Recollection& recollection_;
  DeferredObjects deferred_;
  ReachedCells cells_;
  MarkWorker::Team team_;
  // The first is the collector's own, which in a run goes with the first task. The rest are the
  // crew's, by their numbers.
  std::deque<MarkWorker, SideAllocator<MarkWorker>> workers_;
  Marker* enclosing_ = nullptr;
  Interlude* interlude_ = nullptr;
  LargeArray* live_arrays_ = nullptr;
  std::size_t live_bytes_ = 0;
  std::size_t work_ = 0;
  std::size_t deferrals_ = 0;
};

}  // namespace tandem::detail
