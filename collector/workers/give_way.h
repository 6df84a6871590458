#pragma once

// Every loop of Tandem's own threads whose length depends on the heap calls one of these, so that a
// mutator on the same core never waits long (see quanta.h). They may sleep for a millisecond or so,
// and must not be called under a lock. In a Scope, or on any other thread, they do nothing.

#include <cstddef>

#include "arch/linux/clock.h"

namespace tandem::detail {

// It usually costs one reading of the clock. Returns whether it has offered the core to others.
bool give_way();

// Whether the calling thread may take a step of this length that it cannot divide.
bool may_keep_core_for(arch::Duration time);

// For a change of the process's mappings. The kernel may put the thread to sleep while it holds
// their lock, and mutators then wait for it in their page faults. So while one of these lives,
// Tandem's other threads leave its core free for it to come back to.
class RightOfWay {
 public:
  // They sleep only this often, since the thread may itself be waiting, as behind a long fork().
  static constexpr int kMostSleeps = 16;

  RightOfWay();
  RightOfWay(const RightOfWay&) = delete;
  RightOfWay& operator=(const RightOfWay&) = delete;
  ~RightOfWay();

 private:
  std::size_t cpu_;
};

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
