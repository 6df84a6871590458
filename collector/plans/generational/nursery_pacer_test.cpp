// When the NurseryPacer opens a nursery, and when it backs off.

#include "collector/plans/generational/nursery_pacer.h"

#include <gtest/gtest.h>

namespace tandem::test::nursery_pacer_test {

using detail::NurseryPacer;
using detail::Pacer;

constexpr std::size_t kSize = std::size_t{8} << 20;
constexpr NurseryPacer::Cycle kGood{.allocated_bytes = kSize, .surviving_bytes = kSize / 10};
constexpr NurseryPacer::Cycle kPoor{.allocated_bytes = kSize, .surviving_bytes = kSize / 4 * 3};

int full_cycles_until_it_opens(NurseryPacer& pacer) {
  int cycles = 1;
  while (!pacer.should_open(64 * kSize)) ++cycles;
  return cycles;
}

TEST(NurseryPacer, OpensOnlyIfThereIsRoomForSeveralNurseries) {
  EXPECT_FALSE(NurseryPacer().should_open(kSize / 8));
  EXPECT_TRUE(NurseryPacer().should_open(kSize));
}

TEST(NurseryPacer, BearsOnePoorCycleAndTriesEverLessOftenAfterTwo) {
  NurseryPacer pacer;
  for (const int expected : {1, 2, 4, 8, 16, 32, 64, 64}) {
    EXPECT_TRUE(pacer.observe(kPoor));
    EXPECT_TRUE(pacer.observe(kGood));
    EXPECT_TRUE(pacer.observe(kPoor));
    EXPECT_FALSE(pacer.observe(kPoor));
    EXPECT_EQ(full_cycles_until_it_opens(pacer), expected);
  }
  for (int cycle = 0; cycle < 16; ++cycle) pacer.observe(kGood);
  pacer.observe_overflow();
  EXPECT_EQ(full_cycles_until_it_opens(pacer), 1);
}

TEST(NurseryPacer, ForgetsThePoorCyclesOfAHeapThatWasGrowing) {
  NurseryPacer pacer;
  for (int overflows = 0; overflows < 6; ++overflows) pacer.observe_overflow();
  EXPECT_FALSE(pacer.should_open(kSize));
  pacer.observe_growth();
  EXPECT_EQ(full_cycles_until_it_opens(pacer), 2);
  EXPECT_TRUE(pacer.should_open(kSize));
}

TEST(NurseryPacer, GrowsTheNurseryWhenItsCyclesAreCostly) {
  Pacer::Sample sample{.now = {}, .capacity_bytes = 1024 * kSize};
  Pacer full({}, sample);
  full.begin_cycle(detail::CycleCause::call);
  sample.now += std::chrono::seconds(1);
  sample.allocated_bytes = sample.used_bytes = 128 * kSize;
  full.observe(sample);
  full.end_cycle({.cpu_time = Pacer::Seconds(1), .live_bytes = 128 * kSize});
  NurseryPacer pacer;
  const auto size = [&] { return pacer.plan(full, 0).trigger_bytes; };
  EXPECT_EQ(size(), kSize);
  pacer.observe({.cpu_time = Pacer::Seconds(0.01), .allocated_bytes = kSize});
  EXPECT_GT(size(), 3 * kSize);
  pacer.observe({.cpu_time = Pacer::Seconds(10), .allocated_bytes = kSize});
  EXPECT_EQ(size(), full.budget_beside_nursery() / 4);
}

}  // namespace tandem::test::nursery_pacer_test
