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

TEST(GiveWay, LeavesTheHostsThreadsAlone) {
  std::thread([] { EXPECT_FALSE(give_way()); }).join();
}

}  // namespace tandem::detail::give_way_test
