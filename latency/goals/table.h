// The one table of Tandem's goals: what is compared with what, and the ratio that is wanted.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "latency/report/goal.h"
#include "latency/run/row.h"

namespace tandem::latency {

// The names by which --rows chooses among the comparisons.
inline constexpr std::array<std::string_view, 16> kGoalRows = {
    "rate",  "cpu",  "rss",       "uncapped", "one-core", "plans", "collectors", "readers",
    "chase", "tail", "admission", "scale",    "copy",     "cycle", "memory",     "guarantee"};

inline constexpr std::array<std::string_view, 6> kOtherCollectors = {
    kBoehm, "zgc", "shenandoah", kGenerationalShenandoah, "g1", "go"};

enum class Load : std::uint8_t {
  closed,
  tight,     // A closed loop, in a heap of 1.5 times the live data instead of 2.5.
  uncapped,  // A closed loop, with Tandem's default options.
  one_core,  // A closed loop, with no core to spare for the collector.
  open,      // At half of the best peer's closed-loop rate on the workload `pace`.
  safe,      // Open, at 70% of the rate that Tandem calls sustainable in the closed loop.
};

// A workload under a load.
struct Trial {
  std::string_view workload;
  Load load = Load::closed;
  std::string_view pace{};

  bool operator==(const Trial&) const = default;
};

// What is compared. The best manager has the highest rate, and the lowest of the others.
enum class Quantity : std::uint8_t {
  rate,
  cpu,  // Of all threads, for one operation.
  peak_rss,
  p99_99,
  own_stall,
  slowest_operation,  // This and the next two are no ratios.
  utilisation,
  admission_waits,
  sustainable_share,  // Is a ratio within one run.
  copy_rate,          // Is a ratio within one run.
  cycle_time,
  rss_unasked,  // This and the next are ratios within one run.
  rss_compacted,
};

// One goal: Tandem's figure in `trial`, over the best figure in `baseline`.
struct Comparison {
  std::string_view row;
  Quantity quantity;
  Trial trial;
  Trial baseline;
  std::vector<std::string_view> rivals;  // The managers in `baseline`. None means Tandem itself.
  Bound bound;
  double limit;
};

std::vector<Comparison> goal_table();

// As long as it can be if the whole table is to take minutes.
Nanos goal_window(const Workload& workload);

}  // namespace tandem::latency
