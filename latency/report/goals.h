#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "latency/run/row.h"

namespace tandem::latency {

enum class Bound : std::uint8_t { at_least, at_most };

// One of Tandem's goals, beside what was measured.
struct Goal {
  std::string_view workload;
  std::string figure;
  double measured = 0;
  Bound bound = Bound::at_least;
  double limit = 0;

  [[nodiscard]] bool met() const {
    return bound == Bound::at_least ? measured >= limit : measured <= limit;
  }
};

// The goals that these rows can decide. Shrunk workloads decide none.
std::vector<Goal> evaluate_goals(std::span<const Row> rows);

}  // namespace tandem::latency
