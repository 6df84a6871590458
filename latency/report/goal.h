// A goal as the report shows it. Most of the goals are in latency/goals/table.cpp.

#pragma once

#include <cstdint>
#include <span>
#include <string>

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

// A table with a line for each, or nothing if there are none.
std::string goals_text(std::span<const Goal> goals);

}  // namespace tandem::latency
