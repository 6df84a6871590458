#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "latency/run/row.h"

namespace tandem::latency {

enum class Bound : std::uint8_t { at_least, at_most };

// One of Tandem's goals, beside what was measured.
struct Goal {
  std::string workload;
  std::string figure;
  double measured = 0;  // NaN if a run that it needs failed.
  Bound bound = Bound::at_least;
  double limit = 0;

  [[nodiscard]] bool met() const {
    return bound == Bound::at_least ? measured >= limit : measured <= limit;
  }
};

// A row with no own stall has only shown that its worst is below the threshold.
double worst_own_stall_us(const Row& row);

// The goals that these rows can decide. Shrunk workloads decide none.
std::vector<Goal> evaluate_goals(std::span<const Row> rows);

}  // namespace tandem::latency
