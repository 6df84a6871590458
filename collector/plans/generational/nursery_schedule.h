#pragma once

// Feeds the NurseryPacer with what happens, and tells the Governor when the next young cycle is
// due. For the collector's thread.

#include <cstddef>
#include <optional>
#include <utility>

#include "collector/pacing/governor.h"
#include "collector/plans/generational/nursery_pacer.h"

namespace tandem::detail {

class NurserySchedule {
 public:
  explicit NurserySchedule(Governor& governor) : governor_(governor) {}

  // Towards the end of each full cycle, which has found `live_bytes`. `fixed_bytes` is what has
  // been allocated in the mark-sweep space since the last call.
  bool should_open(std::size_t live_bytes, std::size_t fixed_bytes) {
    allocated_at_start_ = governor_.allocated_bytes();
    const std::size_t before = std::exchange(allocated_at_full_cycle_, allocated_at_start_);
    const bool opens =
        !NurseryPacer::are_objects_born_old(allocated_at_start_ - before, fixed_bytes) &&
        pacer_.should_open(governor_.current_pacer().budget_beside_nursery());
    schedule_next(opens, 0);
    if (live_bytes / 5 * 4 > std::exchange(last_live_bytes_, live_bytes)) pacer_.observe_growth();
    return opens;
  }

  [[nodiscard]] bool has_paid() const { return pacer_.has_paid(); }

  // The nursery is about to open within a full cycle.
  void begin_nesting() {
    allocated_at_start_ = governor_.allocated_bytes();
    schedule_next(true, 0);
  }

  void begin_young_cycle() {
    governor_.begin_young_cycle();
    const std::size_t before = std::exchange(allocated_at_start_, governor_.allocated_bytes());
    nursery_bytes_ = allocated_at_start_ - before;
    start_time_ = arch::Clock::now();
    start_cpu_time_ = arch::thread_cpu_time();
  }

  // Both return whether young cycles still pay. Only one that `is_paced` is evidence of that.
  // This fills in the times, and the bytes allocated.
  bool end_young_cycle(NurseryPacer::Cycle cycle, bool is_paced) {
    cycle.cpu_time = arch::thread_cpu_time() - start_cpu_time_;
    cycle.wall_time = arch::Clock::now() - start_time_;
    cycle.allocated_bytes = nursery_bytes_;
    const bool pays = !is_paced || pacer_.observe(cycle);
    schedule_next(pays, cycle.freed_bytes);
    return pays;
  }
  // The survivors of earlier nested cycles are still there, so only what it has freed counts.
  bool end_nested_cycle(std::size_t freed_bytes, bool is_paced) {
    return end_young_cycle({.surviving_bytes = saturating_subtract(nursery_bytes_, freed_bytes),
                            .freed_bytes = freed_bytes},
                           is_paced);
  }

  void note_slot_log_overflow() {
    pacer_.observe_overflow();
    schedule_next(false, 0);
  }

 private:
  void schedule_next(bool is_wanted, std::size_t freed_bytes) {
    std::optional<Pacer::Nursery> nursery;
    if (is_wanted) {
      nursery = pacer_.plan(governor_.current_pacer(), allocated_at_start_);
    }
    governor_.schedule_young_cycle(nursery, freed_bytes);
  }

  Governor& governor_;
  NurseryPacer pacer_;
  std::size_t allocated_at_start_ = 0;  // of the last young cycle, or else of the nursery
  std::size_t nursery_bytes_ = 0;       // allocated between the last two of those
  arch::Time start_time_;
  arch::Duration start_cpu_time_{};
  std::size_t allocated_at_full_cycle_ = 0;
  std::size_t last_live_bytes_ = 0;
};

}  // namespace tandem::detail
