#pragma once

#include <functional>
#include <string>
#include <variant>

#include "latency/measure/nanos.h"
#include "latency/run/spec.h"

namespace tandem::latency {

struct Failure {
  std::string reason;
};

using Outcome = std::variant<Measurement, Failure>;

// Runs `work` in a forked process, so that its memory and CPU time are its own. An exception on any
// of its threads, a crash or passing `time_limit` is a Failure. `tick` is called about once a
// second with the time so far. The calling process must have only one thread.
Outcome run_in_child(const std::function<Measurement()>& work, Nanos time_limit,
                     const std::function<void(Nanos)>& tick);

}  // namespace tandem::latency
