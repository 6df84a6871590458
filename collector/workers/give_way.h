#pragma once

// Every loop of Tandem's own threads whose length depends on the heap calls one of these, so that a
// mutator on the same core never waits long (see quanta.h). They may sleep for a millisecond or so,
// and must not be called under a lock. In a Scope, or on any other thread, they do nothing.

#include <cstddef>

namespace tandem::detail {

// It usually costs one reading of the clock. Returns whether it has offered the core to others.
bool give_way();

// For loops whose steps are too short for that. One step is at worst a few cache misses.
inline void give_way_after(std::size_t steps) {
  constexpr std::size_t kStepsPerReading = 256;
  static constinit thread_local std::size_t done = 0;
  done += steps;
  if (done < kStepsPerReading) [[likely]] {
    return;
  }
  done = 0;
  give_way();
}

}  // namespace tandem::detail
