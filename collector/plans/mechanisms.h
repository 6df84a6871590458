#pragma once

// The parts of the collector that all plans share. They carry out a cycle, and decide nothing about
// where objects go or which of them move: that is the plan's business (plan.h).

#include <cstddef>
#include <cstdint>

#include "collector/checkpoint/body_mover.h"
#include "collector/evacuate/evacuator.h"
#include "collector/heap/allocation_profile.h"
#include "collector/heap/region_pool.h"
#include "collector/lifetime/finalization.h"
#include "collector/lifetime/weak_references.h"
#include "collector/pacing/governor.h"
#include "collector/telemetry/reporter.h"
#include "collector/trace/tracer.h"
#include "tandem/options.h"

namespace tandem::detail {

struct Mechanisms {
  // `options` are resolved.
  explicit Mechanisms(const Options& options);

  Counters counters;
  Reporter reporter;
  RegionPool pool;
  AllocationProfile profile;
  Crew crew;
  Tracer tracer;
  Evacuator evacuator{pool, counters, crew};
  BodyMover body_mover{pool, counters, crew};
  WeakReferences weak_references{pool, tracer};
  Finalizers finalizers;
  Finalization finalization{pool, tracer.marker(), finalizers, weak_references};
  Governor governor;
};

}  // namespace tandem::detail
