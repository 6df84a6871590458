#pragma once

#include <tandem/options.h>

#include <span>

#include "latency/run/row.h"
#include "latency/run/spec.h"

namespace tandem::latency {

// The managers that a user may choose, jemalloc first.
std::span<const Manager> all_managers();

// What the control loop runs on.
const Manager& no_manager();

// What gives the checksums of shrunk workloads.
const Manager& reference_manager();

// Whether that library is installed, and works.
Readiness prepare_mimalloc();
Readiness prepare_tcmalloc();

// Each of these starts its manager, and so may be called once in a process.
Measurement measure_jemalloc(const RunSpec& spec);
Measurement measure_jemalloc_huge(const RunSpec& spec);
Measurement measure_mimalloc(const RunSpec& spec);
Measurement measure_tcmalloc(const RunSpec& spec);
Measurement measure_shared_ptr(const RunSpec& spec);
Measurement measure_atomic_shared_ptr(const RunSpec& spec);
Measurement measure_liburcu(const RunSpec& spec);
Measurement measure_undisturbed_readers(const RunSpec& spec);
Measurement measure_boehm(const RunSpec& spec);
Measurement measure_tandem(const RunSpec& spec, Plan plan);
Measurement measure_concurrent_moves(const RunSpec& spec, Plan plan);
Measurement measure_blocking_moves(const RunSpec& spec);

}  // namespace tandem::latency
