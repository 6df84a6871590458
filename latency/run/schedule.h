#pragma once

#include <span>

#include "latency/measure/nanos.h"
#include "latency/run/row.h"

namespace tandem::latency {

struct Schedule {
  unsigned repeat = 1;
  Nanos time_limit{};                  // For a run, beyond twice its window.
  const Manager* reference = nullptr;  // Gives the checksums of shrunk workloads.
};

// Runs every row, each run in a process of its own, and checks the checksums. Repetitions go round
// all the rows, so that a slow spell of the machine falls on all alike. Progress goes to stderr.
void run_rows(std::span<Row> rows, const Schedule& schedule);

}  // namespace tandem::latency
