#pragma once

// The counts behind tandem::Stats.

#include "collector/support/counter.h"
#include "collector/telemetry/causes.h"

namespace tandem::detail {

struct Counters {
  Counter cycles;
  Counter young_cycles;
  Counter nested_cycles;  // each is part of a full cycle
  Counter live_bytes;
  Counter objects_moved;
  Counter large_objects_moved;
  Counter history_entries;
  Counter fromspace_stores;
  Counter brake_waits;
  Counter admission_waits;
  Counter spoiled_copies;
  Counter allocation_failures;
  CycleCauses cycle_causes;
  WaitCauses wait_causes;
  WaitEnds wait_ends;
};

}  // namespace tandem::detail
