#pragma once

// Tells whether a long step on one of Tandem's threads gives way to mutators.

#include <functional>

#include "arch/linux/affinity.h"
#include "arch/linux/thread.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

// A thread of Tandem's sleeps a fixed number of times for one that has right of way. So this needs
// no clock: it looks whether `step` has used those up.
inline bool gives_way_often(const std::function<void()>& step) {
  int sleeps_left = 0;
  arch::start_thread("test", [&] {
    arch::set_thread_affinity(arch::CpuSet().set(arch::current_cpu()));
    const RightOfWay right_of_way;
    step();
    while (sleeps_left < RightOfWay::kMostSleeps && give_way()) ++sleeps_left;
  }).join();
  return sleeps_left < RightOfWay::kMostSleeps;
}

}  // namespace tandem::detail
