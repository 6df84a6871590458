// Runs a program and its port, each in a process of its own, and checks that they agree.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "latency/ports/line_diff.h"
#include "latency/ports/programs.h"
#include "latency/run/schedule.h"

namespace tandem::latency::ports {

// What one run took, from before its Heap, if it has one, until after the Heap's end.
struct Cost {
  double cpu_seconds = 0;  // Of all threads.
  double wall_seconds = 0;
  double peak_rss_mib = 0;
  double collections = 0;
};

struct Comparison {
  std::string_view program;
  std::size_t size = 0;
  LineDiff edits;
  std::optional<double> cpu_goal{};         // The Program's.
  std::optional<std::uint64_t> checksum{};  // The original's.
  std::vector<Cost> original{};
  std::vector<Cost> ported{};
  std::optional<std::string> failure{};  // Repetition stops at the first.
};

// The five ports, and then the small programs.
std::vector<Program> compared_programs();

// The two forms take turns, so that a change in the machine's load falls on both.
Comparison compare(const Program& program, unsigned shrink, const Schedule& schedule);

}  // namespace tandem::latency::ports
