#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "latency/run/row.h"

namespace tandem::latency {

// What the command line asks for.
struct Settings {
  std::vector<std::string> workloads{};  // Empty: the default ones, or all with `full` or `goals`.
  std::vector<std::string> managers{};   // Likewise.
  bool full = false;
  bool goals = false;
  std::vector<std::string> goal_rows{};  // Empty: all.
  bool ports = false;
  std::vector<std::string> programs{};  // Of the ports. Empty: all.
  std::optional<double> seconds{};
  std::optional<std::uint64_t> rate{};
  unsigned threads = 1;
  bool one_core = false;
  std::optional<unsigned> repeat{};
  unsigned shrink = 1;
  double time_limit = 120;
  std::optional<std::filesystem::path> output{};

  [[nodiscard]] bool chooses_row(std::string_view row) const {
    return goal_rows.empty() || std::ranges::count(goal_rows, row) > 0;
  }

  [[nodiscard]] RunSpec spec_for(const Workload& workload, Nanos usual_window) const {
    return {.workload = &workload,
            .window = {.length = seconds ? from_seconds(*seconds) : usual_window,
                       .rate = rate.value_or(workload.rate),
                       .stall_threshold = workload.stall_threshold},
            .threads = threads,
            .halvings = static_cast<unsigned>(std::countr_zero(shrink)),
            .one_core = one_core};
  }
};

inline constexpr int kUsageError = 2;

// Gives an exit status instead if it has printed the help or an error.
std::variant<Settings, int> parse_command_line(int argc, const char* const* argv);

// Prepares the chosen managers, and gives those that are installed. A note names each of the
// others, and the version of each peer.
std::vector<const Manager*> choose_managers(const Settings& settings,
                                            std::vector<std::string>& notes);

// The rows to run without `goals`, the control loop first, whether or not their managers are
// installed. Throws std::invalid_argument if a workload or a manager that was named would take part
// in none.
std::vector<Row> choose_rows(const Settings& settings);

}  // namespace tandem::latency
