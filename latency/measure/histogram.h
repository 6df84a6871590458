#pragma once

// The benchmark counts and judges times as a user's RequestRecorder does.

#include "latency/measure/nanos.h"
#include "tandem/latency_histogram.h"

namespace tandem::latency {

// Trivially copyable, so that it can cross from a child process in shared memory.
using Histogram = LatencyHistogram;

using detail::minimum_utilisation;
using detail::Pause;

}  // namespace tandem::latency
