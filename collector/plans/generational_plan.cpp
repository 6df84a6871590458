// The moving plan's full cycles, and between them young cycles over a copying nursery.

#include <algorithm>

#include "collector/plans/plan.h"

namespace tandem::detail {
namespace {

Reclaimed reclaim_and_open_nursery(Mechanisms& parts, const MoveGoal& goal) {
  const Reclaimed reclaimed = kMovingPlan.reclaim(parts, goal);
  if (parts.governor.should_open_nursery()) parts.nursery.open();
  return reclaimed;
}

Nursery::Promotion promotion_for(const Mechanisms& parts, const MoveGoal& goal) {
  const std::size_t budget = parts.governor.room_for_copies(0) / 2;
  if (goal.amount != MoveGoal::Amount::everything) {
    return {.least_age = 2, .densest_moved = kRegionBytes / 4 * 3, .budget_bytes = budget};
  }
  // Under `stress`, cycles take turns at keeping, copying and promoting in place.
  const std::uint32_t turn = parts.pool.cycle() % 5;
  return {.least_age = turn < 2 ? 2U : 1U,
          .densest_moved = turn == 4 ? 0 : kRegionBytes,
          .budget_bytes = budget};
}

Nursery::Outcome reclaim_young(Mechanisms& parts, const MoveGoal& goal) {
  const Nursery::Outcome outcome = parts.nursery.sweep(promotion_for(parts, goal));
  Tracer::end_sweeping();
  parts.nursery.promote(outcome);
  return outcome;
}

}  // namespace

constinit const CollectorPlan kGenerationalPlan{.movable_objects = Space::copying,
                                                .reclaim = reclaim_and_open_nursery,
                                                .reclaim_young = reclaim_young};

}  // namespace tandem::detail
