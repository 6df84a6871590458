#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "latency/measure/probe.h"
#include "latency/measure/window.h"
#include "latency/workloads/catalog.h"

namespace tandem::latency {

// One run of one workload.
struct RunSpec {
  const Workload* workload = nullptr;
  Window window;
  unsigned threads = 1;
  unsigned halvings = 0;         // Of the workload's sizes.
  bool times_collector = false;  // Asks for Subject::time_collector().
  bool caps_heap = true;         // Otherwise Tandem has its default options.
  bool one_core = false;         // The process has a core for each measured thread, and no more.

  [[nodiscard]] std::uint64_t warm_up() const { return workload->warm_up >> halvings; }

  // The limit for all threads together.
  [[nodiscard]] std::uint64_t heap_bytes() const {
    return threads * std::max(workload->heap_bytes >> halvings, 64 * kMiB);
  }
};

// What a memory manager has counted.
struct Counters {
  std::uint64_t collections = 0;
  std::uint64_t large_moves = 0;
  std::uint64_t spoiled_copies = 0;
  std::uint64_t history_entries = 0;
  std::uint64_t brake_waits = 0;
  std::uint64_t admission_waits = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t sustainable_bytes_per_second = 0;  // Is no count: a difference has the later value.
  std::uint64_t replacements = 0;                  // By the writer of shared-readers.

  friend Counters operator-(const Counters& after, const Counters& before) {
    return {.collections = after.collections - before.collections,
            .large_moves = after.large_moves - before.large_moves,
            .spoiled_copies = after.spoiled_copies - before.spoiled_copies,
            .history_entries = after.history_entries - before.history_entries,
            .brake_waits = after.brake_waits - before.brake_waits,
            .admission_waits = after.admission_waits - before.admission_waits,
            .allocated_bytes = after.allocated_bytes - before.allocated_bytes,
            .sustainable_bytes_per_second = after.sustainable_bytes_per_second,
            .replacements = after.replacements - before.replacements};
  }
};

// The result of a run. Trivially copyable, so that it can cross from a child in shared memory.
struct Measurement {
  Recording recording;
  Counters counters;                            // In the window.
  double cpu_cores = 0;                         // CPU time of all threads over the window's length.
  ResidentBytes resident;                       // At the end of the window.
  std::optional<std::uint64_t> released_bytes;  // RSS after asking to give memory back.
  std::optional<std::uint64_t> live_bytes;
  std::optional<std::uint64_t> checksum;
  std::optional<Nanos> cycle_time;   // Of a full collection, with the threads at rest.
  std::optional<Nanos> move_time;    // Of one array of bigmove, under its writer.
  std::optional<Nanos> memcpy_time;  // Of as many bytes, with no writer.
};

}  // namespace tandem::latency
