#pragma once

// The nursery is a copying space of its own, and the Collection of the young cycles that trace just
// that space. An object is young if its region is there. It becomes old by being evacuated to the
// old space, or when its whole region is given to that space.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "collector/plans/cycle.h"
#include "collector/plans/generational/nursery_schedule.h"
#include "collector/plans/generational/remembered_slots.h"
#include "collector/spaces/copying_space.h"
#include "collector/workers/work_list.h"

namespace tandem::detail {

class Nursery final : public Collection {
 public:
  Nursery(Mechanisms& parts, CopyingSpace& old, NurserySchedule& schedule, std::size_t cap_bytes)
      : parts_(parts),
        old_(old),
        schedule_(schedule),
        remembered_(parts.pool.table(), young_, cap_bytes) {}

  [[nodiscard]] CopyingSpace& space() { return young_; }
  [[nodiscard]] RememberedSlots& remembered() { return remembered_; }
  [[nodiscard]] bool has(const void* object) const {
    return remembered_.is_young(stored_word(object));
  }

  // Whether threads take young buffers. A grace period comes before the collector counts on its
  // being clear. Acquire and release, so that a buffer is marked after a nested cycle's clearing.
  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_acquire); }
  void set_open(bool is_open) { is_open_.store(is_open, std::memory_order_release); }

  // It takes whole regions. While the old space has holes, it leaves the last of those to bodies
  // and fixed objects, which can use nothing else.
  [[nodiscard]] bool has_room() const {
    return parts_.pool.available_bytes(Taker::mutator) >= parts_.governor.last_reserve() ||
           old_.free_bytes() < kRegionBytes;
  }

  // While it is empty, and no Scope remembers.
  void open();
  void close();
  // A grace period after close().
  void make_all_old();

  // The young cycle.
  [[nodiscard]] bool is_full() const override { return false; }
  [[nodiscard]] std::span<Space* const> condemned_spaces() const override { return condemned_; }
  void begin(const CycleGoal& /*goal*/) override { schedule_.begin_young_cycle(); }
  bool take_remembered(const CycleGoal& goal) override;
  void shade_remembered() override { remembered_.shade_all(parts_.tracer.marker()); }
  void sweep(const CycleGoal& goal) override;
  Reclaimed move(const CycleGoal& goal) override;
  void end(const CycleGoal& goal, const Reclaimed& reclaimed) override;

 private:
  bool list_survivors(const Region& region);

  Mechanisms& parts_;
  CopyingSpace& old_;
  NurserySchedule& schedule_;
  CopyingSpace young_{parts_.pool};
  const std::array<Space*, 1> condemned_{&young_};
  RememberedSlots remembered_;
  std::atomic<bool> is_open_{false};

  // From a sweep to the end of its cycle.
  WorkList<Object*> survivors_;  // that have slots, and are becoming old
  std::size_t freed_bytes_ = 0;
  std::size_t copied_bytes_ = 0;
};

}  // namespace tandem::detail
