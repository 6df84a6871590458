#pragma once

#include <optional>
#include <span>

#include "latency/measure/nanos.h"

namespace tandem::latency {

struct Pause {
  Nanos start;  // From the start of the run.
  Nanos length;
};

// Minimum mutator utilisation: the smallest share of any `window` within the run that no pause
// covers. The pauses are in order and do not overlap. Empty if the run is shorter than the window.
std::optional<double> minimum_utilisation(std::span<const Pause> pauses, Nanos run_length,
                                          Nanos window);

}  // namespace tandem::latency
