#pragma once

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
  std::vector<std::string> workloads;  // Empty: the default ones, or all with `full`.
  std::vector<std::string> managers;   // Likewise.
  bool full = false;
  std::optional<double> seconds;
  std::optional<std::uint64_t> rate;
  unsigned threads = 1;
  unsigned repeat = 1;
  unsigned shrink = 1;
  double time_limit = 120;
  std::optional<std::filesystem::path> output;
};

inline constexpr int kUsageError = 2;

// Gives an exit status instead if it has printed the help or an error.
std::variant<Settings, int> parse_command_line(int argc, const char* const* argv);

// The rows to run, the control loop first. Throws std::invalid_argument if a workload or a manager
// that was named would take part in none.
std::vector<Row> choose_rows(const Settings& settings);

}  // namespace tandem::latency
