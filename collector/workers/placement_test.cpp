// Which cores Tandem's threads choose.

#include "collector/workers/placement.h"

#include <gtest/gtest.h>

#include "arch/linux/clock.h"
#include "arch/linux/thread.h"

namespace tandem::detail {
namespace {

TEST(Placement, AvoidsBusyCoresOnlyWhileHalfAreQuiet) {
  EXPECT_EQ(choose_cpus(0b1111, 0b0001), 0b1110);
  EXPECT_EQ(choose_cpus(0b1111, 0b0101), 0b1010);
  EXPECT_EQ(choose_cpus(0b1111, 0b0111), 0b1111);
  EXPECT_EQ(choose_cpus(0b0001, 0b0001), 0b0001);
}

TEST(Placement, StaysWithinTheAffinityThatTheHostGave) {
  arch::start_thread("test", [] {
    const arch::CpuSet given = arch::CpuSet().set(arch::current_cpu());
    arch::set_thread_affinity(given);
    std::thread(note_mutator_cpu).join();
    avoid_mutator_cpus();
    EXPECT_EQ(arch::thread_affinity(), given);
  }).join();
}

TEST(Placement, KnowsTheLastMutatorOnACoreAndPassesOverTandemsOwnThreads) {
  std::thread([] {
    arch::set_thread_affinity(arch::CpuSet().set(arch::current_cpu()));
    note_mutator_cpu();
    arch::start_thread("test", note_mutator_cpu).join();
    EXPECT_EQ(clock_of_mutator_on_this_cpu(), arch::cpu_clock_of_this_thread());
  }).join();
}

}  // namespace
}  // namespace tandem::detail
