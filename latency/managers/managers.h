#pragma once

#include <span>

#include "latency/run/row.h"
#include "latency/run/spec.h"

namespace tandem::latency {

// The managers that a user may choose, jemalloc first.
std::span<const Manager> all_managers();

// What the control loop runs on.
const Manager& no_manager();

// Each of these starts its manager, and so may be called once in a process.
Measurement measure_jemalloc(const RunSpec& spec);
Measurement measure_shared_ptr(const RunSpec& spec);
Measurement measure_boehm(const RunSpec& spec);
Measurement measure_tandem(const RunSpec& spec);
Measurement measure_tandem_non_moving(const RunSpec& spec);
Measurement measure_concurrent_moves(const RunSpec& spec);
Measurement measure_blocking_moves(const RunSpec& spec);

}  // namespace tandem::latency
