#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "latency/measure/window.h"

namespace tandem::latency::growth {

inline constexpr Nanos kStallThreshold = std::chrono::microseconds(50);
inline constexpr std::size_t kLookUpsInAScope = 100;

// What a standard container has in place of a Scope.
struct Unguarded {};

// Looks random, and gives no two numbers the same key.
inline std::uint64_t key_for(std::uint64_t number) {
  number *= 0xd1342543de82ef95;
  return number ^ (number >> 31);
}

// The random number of that turn.
inline std::uint64_t draw_below(std::uint64_t limit, std::uint64_t turn) {
  return ((key_for(key_for(turn)) >> 32) * limit) >> 32;
}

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
