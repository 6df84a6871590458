#pragma once

#include <cstddef>
#include <cstdint>

#include "collector/plans/mechanisms.h"

namespace tandem::detail {

// How much a cycle should move, if its plan moves anything.
struct MoveGoal {
  enum class Amount : std::uint8_t { nothing, what_pays, everything };

  Amount amount = Amount::what_pays;
  std::uint32_t first_cycle = 0;  // `everything` spares what has moved since this cycle began
  BodyMover::Patience patience = BodyMover::Patience::brief;
};

struct Reclaimed {
  std::size_t evacuated_bytes = 0;  // of regions that the next cycle can free
  bool is_unfinished = false;       // another cycle could move more
};

// A collector's policy: where objects go, and what follows a trace.
struct CollectorPlan {
  Space movable_objects;
  Reclaimed (*reclaim)(Mechanisms& parts, const MoveGoal& goal);
  // What follows a young trace; null if the plan never opens the nursery.
  Nursery::Outcome (*reclaim_young)(Mechanisms& parts, const MoveGoal& goal) = nullptr;
};

extern const CollectorPlan kMovingPlan;
extern const CollectorPlan kNonMovingPlan;
extern const CollectorPlan kGenerationalPlan;

}  // namespace tandem::detail
