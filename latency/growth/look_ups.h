// Times look-ups in the hash maps, by the kind of key, the size of the map, and hit or miss.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tandem::latency::growth {

// Each time is the median, over several rounds, of a look-up's mean CPU time in nanoseconds.
struct LookUpTimes {
  std::string_view keys;
  std::uint64_t entries = 0;
  bool hits = false;
  double unordered_map = 0;
  double hash_map = 0;
  double concurrent_map = 0;
};

// No map has more than `most_entries`. A wrong answer throws.
std::vector<LookUpTimes> time_look_ups(std::uint64_t most_entries);

}  // namespace tandem::latency::growth
