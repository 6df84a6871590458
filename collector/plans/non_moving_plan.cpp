// Mark-sweep: every object has a cell of its size class, and bodies reuse the holes between others.

#include "collector/plans/plan.h"

namespace tandem::detail {
namespace {

Reclaimed sweep_in_place(Mechanisms& parts, const MoveGoal& /*goal*/) {
  parts.mark_sweep.sweep();
  MoveChoice nothing = MoveChoice::nothing();
  parts.bodies.sweep(nothing);
  Mechanisms::end_sweeping();
  return {};
}

}  // namespace

constinit const CollectorPlan kNonMovingPlan{.movable_objects = Space::mark_sweep,
                                             .reclaim = sweep_in_place};

}  // namespace tandem::detail
