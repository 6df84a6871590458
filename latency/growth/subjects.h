#pragma once

#include <cstdint>
#include <optional>

#include "latency/measure/window.h"

namespace tandem::latency::growth {

inline constexpr Nanos kStallThreshold = std::chrono::microseconds(50);

struct Result {
  Recording insertions;
  std::optional<double> look_up_nanos;  // The mean.
};

// Each inserts `elements` one by one, and then looks up random ones. A wrong answer throws.
Result grow_std_vector(std::uint64_t elements);
Result grow_vector(std::uint64_t elements);
Result grow_unordered_map(std::uint64_t elements);
Result grow_hash_map(std::uint64_t elements);
Result grow_concurrent_map(std::uint64_t elements);

// An empty loop, which shows the stalls that the machine bills to any thread.
Result run_control(Nanos length);

}  // namespace tandem::latency::growth
