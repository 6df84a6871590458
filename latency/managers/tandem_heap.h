#pragma once

#include <tandem/tandem.h>

#include "latency/run/spec.h"

namespace tandem::latency {

inline Options heap_options(const RunSpec& spec, Plan plan) {
  Options options;
  if (spec.caps_heap) options.max_heap_bytes = spec.heap_bytes();
  options.plan = plan;
  return options;
}

inline Counters counters_of(const Heap& heap) {
  const Stats stats = heap.stats();
  return {.collections = stats.cycles,
          .large_moves = stats.large_objects_moved,
          .spoiled_copies = stats.spoiled_copies,
          .history_entries = stats.history_entries,
          .brake_waits = stats.brake_waits,
          .admission_waits = stats.admission_waits,
          .allocated_bytes = stats.allocated_bytes,
          .sustainable_bytes_per_second = stats.sustainable_bytes_per_second};
}

}  // namespace tandem::latency
