// Where Tandem's threads may rest. quanta_test.cpp has when they do.
//
// A thread's first look always gives way, so these need no clock. The kernel's count of sleeps
// would not do: page faults and an emulator's locks add to it.

#include "collector/workers/give_way.h"

#include <gtest/gtest.h>

#include <thread>

#include "arch/linux/thread.h"
#include "tandem/tandem.h"

namespace tandem::detail::give_way_test {

TEST(GiveWay, WaitsForTheEndOfAScope) {
  const Heap heap;
  arch::start_thread("test", [] {
    {
      const Scope scope;
      EXPECT_FALSE(give_way());
    }
    EXPECT_TRUE(give_way());
  }).join();
}

// Without it, most calls come too soon after the last for a look.
TEST(GiveWay, DoesForAWhileIfAThreadOfTheSameCoreHasRightOfWay) {
  arch::start_thread("holder", [] {
    const arch::CpuSet this_cpu = arch::CpuSet().set(arch::current_cpu());
    arch::set_thread_affinity(this_cpu);
    const RightOfWay right_of_way;
    arch::start_thread("other", [&] {
      arch::set_thread_affinity(this_cpu);
      for (int call = 0; call < RightOfWay::kMostSleeps; ++call) EXPECT_TRUE(give_way());
      int calls = 0;
      while (calls < 1000 && give_way()) ++calls;
      EXPECT_LT(calls, 1000);
    }).join();
  }).join();
}

TEST(GiveWay, LeavesTheHostsThreadsAlone) {
  std::thread([] { EXPECT_FALSE(give_way()); }).join();
}

}  // namespace tandem::detail::give_way_test
