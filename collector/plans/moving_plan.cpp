// The moving plan: sparse regions are evacuated, and so are sparse runs of large bodies.

#include "collector/plans/plan.h"

namespace tandem::detail {
namespace {

MoveChoice choose(Mechanisms& parts, const MoveGoal& goal, Space space, std::size_t budget) {
  switch (goal.amount) {
    case MoveGoal::Amount::everything: return MoveChoice::all_before(goal.first_cycle, budget);
    case MoveGoal::Amount::what_pays:
      return MoveChoice::sparsest(parts.pool, space,
                                  parts.governor.tolerated_waste(parts.counters.live_bytes.get()),
                                  budget);
    case MoveGoal::Amount::nothing: break;
  }
  return MoveChoice::nothing();
}

Reclaimed reclaim(Mechanisms& parts, const MoveGoal& goal) {
  parts.mark_sweep.sweep();

  // An old body is freed as soon as it has moved, so bodies need no budget.
  MoveChoice bodies = choose(parts, goal, Space::bodies, SIZE_MAX);
  parts.bodies.sweep(bodies);

  // Small objects take up their room twice until the next cycle.
  const std::size_t room = parts.governor.room_for_copies(parts.copying.dead_bytes());
  MoveChoice objects = choose(parts, goal, Space::copying, std::max(room / 2, kRegionBytes));
  parts.copying.sweep(objects);
  Mechanisms::end_sweeping();

  parts.evacuator.evacuate(objects.chosen_live_bytes());
  const bool bodies_finished = bodies.chosen_live_bytes() == 0 ||
                               parts.body_mover.move(parts.tracer.marker().live_large_arrays(),
                                                     goal.patience, parts.governor.last_reserve());
  return {.evacuated_bytes = objects.chosen_region_bytes(),
          .is_unfinished = objects.ran_out_of_budget() || !bodies_finished};
}

}  // namespace

constinit const CollectorPlan kMovingPlan{.movable_objects = Space::copying, .reclaim = reclaim};

}  // namespace tandem::detail
