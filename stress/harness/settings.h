#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/options.h"

namespace tandem::stress {

inline constexpr std::size_t kMostThreads = 1024;
inline constexpr std::size_t kHeapBytes = std::size_t{64} << 20;

// In the order of Plan.
inline constexpr std::array<std::string_view, 3> kPlanNames{"moving", "non_moving", "generational"};

// Fixed for the life of one Heap.
struct HeapSettings {
  Plan plan = Plan::moving;
  bool stress = false;
  std::size_t workers = 1;  // the collector's threads
  std::size_t most_threads = 1;
  bool failing_mmap = false;
  std::vector<std::string> families;  // empty: all
};

// Fixed for one round: threads start, work and exit, and then the whole graph is audited.
struct RoundSettings {
  std::size_t threads = 1;
  bool varies_mix = false;
  bool delays = false;
  bool freeze = false;
};

}  // namespace tandem::stress
