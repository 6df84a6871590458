// Where Tandem's threads may rest. quanta_test.cpp has when they do.

#include "collector/workers/give_way.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "arch/linux/clock.h"
#include "arch/linux/thread.h"
#include "collector/workers/placement.h"
#include "tandem/tandem.h"

namespace tandem::detail::give_way_test {

std::int64_t sleeps_of_this_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

// Outside a Scope, this much work beside a busy mutator is cut into over a hundred quanta.
TEST(GiveWay, NeverRestsInsideAScope) {
  const Heap heap;
  const arch::CpuSet core = arch::CpuSet().set(arch::current_cpu());
  std::atomic<bool> is_done{false};
  std::thread mutator([&] {
    arch::set_thread_affinity(core);
    while (!is_done) note_mutator_cpu();
  });
  arch::start_thread("test", [&] {
    arch::set_thread_affinity(core);
    const Scope scope;
    const std::int64_t before = sleeps_of_this_thread();
    const arch::Duration end = arch::thread_cpu_time() + std::chrono::milliseconds(100);
    while (arch::thread_cpu_time() < end) give_way();
    // A page fault or an emulator may put it to sleep too.
    EXPECT_LT(sleeps_of_this_thread() - before, 20);
  }).join();
  is_done = true;
  mutator.join();
}

}  // namespace tandem::detail::give_way_test
