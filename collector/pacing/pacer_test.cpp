// The shipped pacer under simulated loads. Each rule of docs/design/pacing.md has a load here.

#include <gtest/gtest.h>

#include <bit>
#include <chrono>
#include <cstddef>

#include "collector/testing/simulated_service.h"

namespace tandem::test::pacer_test {

using detail::CycleCause;
using detail::WaitEnd;
using Seconds = SimulatedService::Seconds;
using Load = SimulatedService::Load;

constexpr double kFlatOut = 1e11;

// The parameter is the seed.
using Simulation = ::testing::TestWithParam<unsigned>;
INSTANTIATE_TEST_SUITE_P(Seed, Simulation, ::testing::Values(1, 2));

double sustainable(const SimulatedService& service) {
  return static_cast<double>(service.decisions.sustainable_bytes_per_second);
}

// The inequality of docs/sizing.md, solved for the rate, as a user would with a calculator.
double rate_by_the_manual(const Load& load) {
  return (load.capacity - load.live) /
         ((3 + (3 * load.destructor_share)) * load.cycle_time.count());
}

// Reads the sustainable rate under a light load, as an operator would, and holds it to its promise.
void check_sustainable_rate(Load load, unsigned seed) {
  load.rate = rate_by_the_manual(load) / 10;
  SimulatedService service(load, seed);
  EXPECT_EQ(service.run(6).waits, 0U);
  const double promised = sustainable(service);
  EXPECT_NEAR(promised / rate_by_the_manual(load), 1, 0.15);

  service.load.rate = 0.7 * promised;
  service.run(load.scope_bytes * static_cast<double>(load.threads) / load.rate);
  const auto steady = service.run(3);
  EXPECT_EQ(steady.waits, 0U);
  EXPECT_GT(steady.rate, 0.6 * promised);

  service.load.rate = kFlatOut;
  EXPECT_EQ(service.run(2).failures, 0U);
  const auto flat_out = service.run(3);
  EXPECT_EQ(flat_out.failures, 0U);
  EXPECT_GT(flat_out.waits, 0U);
  EXPECT_GT(flat_out.rate, promised);
  EXPECT_LT(flat_out.rate, 2 * promised);
}

TEST_P(Simulation, TheInequalityHoldsForAnyNumberOfThreads) {
  for (const std::size_t threads : {1U, 16U, 256U, 4000U}) {
    SCOPED_TRACE(threads);
    check_sustainable_rate({.threads = threads, .scope_bytes = 128e3}, GetParam());
  }
}

TEST_P(Simulation, TheInequalityHoldsForAnyLiveDataAndWithDestructors) {
  check_sustainable_rate({.live = 200e6, .threads = 4, .cycle_time = Seconds(0.2)}, GetParam());
  check_sustainable_rate({.live = 70e6, .threads = 4, .cycle_time = Seconds(0.05)}, GetParam());
  check_sustainable_rate({.threads = 4, .destructor_share = 1}, GetParam());
}

TEST_P(Simulation, ThousandsOfLongScopesAreAdmittedOnlyAsTheyFit) {
  SimulatedService service({.threads = 4000, .rate = 200e6, .scope_time = Seconds(0.02)},
                           GetParam());
  service.run(6);
  service.load.rate = kFlatOut;
  EXPECT_EQ(service.run(8).failures, 0U);
}

TEST_P(Simulation, BurstsBelowTheSustainableRateDoNotWait) {
  SimulatedService service({.threads = 8}, GetParam());
  service.run(1);
  const double rate = 0.6 * sustainable(service);
  for (int burst = 0; burst < 10; ++burst) {
    service.load.rate = rate;
    EXPECT_EQ(service.run(0.3 + (0.1 * burst)).waits, 0U);
    service.load.rate = rate / 50;
    EXPECT_EQ(service.run(1).waits, 0U);
  }
}

TEST_P(Simulation, AProgramThatIsALittleTooFastWaitsOftenAndBriefly) {
  SimulatedService service({}, GetParam());
  service.run(1);
  service.load.rate = 1.4 * sustainable(service);
  service.run(2);
  const auto figures = service.run(3);
  EXPECT_GT(figures.waits, 0U);
  EXPECT_LT(figures.longest_wait, service.load.cycle_time / 10);
}

TEST_P(Simulation, AGrowingProgramIsWarnedEarlyAndFailsOnlyWhenTheHeapIsFull) {
  SimulatedService service({.live = 0, .threads = 8, .rate = 100e6, .kept_share = 0.2}, GetParam());
  while (service.decisions.excess_bytes == 0) EXPECT_EQ(service.run(0.1).waits, 0U);
  EXPECT_GT(service.load.live, 0.5 * service.load.capacity);
  EXPECT_LT(service.load.live, 0.75 * service.load.capacity);
  std::size_t cycles_when_nearly_full = 0;
  for (std::size_t failures = 0; failures == 0 && cycles_when_nearly_full < 1000;) {
    const auto figures = service.run(0.1);
    failures = figures.failures;
    if (service.load.live > 0.99 * service.load.capacity) cycles_when_nearly_full += figures.cycles;
  }
  EXPECT_GT(service.load.live, 0.98 * service.load.capacity);
  EXPECT_LT(cycles_when_nearly_full, 40U);
}

TEST_P(Simulation, AFullHeapThatIsDroppedIsPacedFromItsSweepOn) {
  SimulatedService service({.live = 249.9e6, .threads = 16, .move_time = Seconds(0.2)}, GetParam());
  service.run(1);
  service.load.rate = kFlatOut;
  EXPECT_GT(service.run(0.02).failures, 0U);
  service.drop(200e6);
  service.run(0.2);
  EXPECT_EQ(service.run(2).failures, 0U);
}

TEST_P(Simulation, AUsualScopeWaitsForWhatWasDroppedSinceTheLastCycle) {
  SimulatedService service({.rate = 20e6, .scope_bytes = 20e6}, GetParam());
  service.run(5);
  service.load.rate = 0;
  service.run(3);
  ASSERT_TRUE(service.make_live(145e6));
  service.run(30);
  service.load.rate = 20e6;
  service.drop(145e6);
  EXPECT_EQ(service.run(3).failures, 0U);
}

TEST_P(Simulation, WhatAQuietProgramDropsIsFreeWithinTenSeconds) {
  SimulatedService service({.is_reading = true}, GetParam());
  service.run(60);
  EXPECT_LE(service.run(60).cycles, 11U);
  service.drop(80e6);
  EXPECT_GE(service.run(7).of(CycleCause::period), 1U);
  EXPECT_LT(service.used_bytes(), 21e6);
}

TEST_P(Simulation, AProgramThatStopsLeavesTheCollectorAsleepAndLittleCommitted) {
  SimulatedService service({.capacity = 1000e6, .rate = 1000e6}, GetParam());
  service.run(2);
  EXPECT_GT(service.decisions.ready_ceiling, 100'000'000U);
  service.load.rate = 0;
  service.run(5);
  EXPECT_TRUE(service.decisions.is_idle);
  EXPECT_EQ(service.decisions.ready_ceiling, std::size_t{4} << 20);
  EXPECT_EQ(service.used_bytes(), service.load.live);
  EXPECT_EQ(service.run(100).cycles, 0U);
}

TEST_P(Simulation, ASlowProgramStaysNearItsLiveDataAndAFastOneSavesCpu) {
  SimulatedService service({.capacity = 10e9, .live = 400e6, .rate = 20e6}, GetParam());
  EXPECT_LT(service.run(10).peak_bytes, 450e6);
  service.load.rate = 350e6;
  service.run(1);
  EXPECT_LT(service.load.cycle_time * service.run(5).cycles, Seconds(1));
}

TEST_P(Simulation, FullCyclesTakeATwentiethOfACoreWhereMemoryAllows) {
  SimulatedService service({.capacity = 10e9, .live = 400e6, .rate = 100e6}, GetParam());
  service.run(5);
  const auto figures = service.run(30);
  EXPECT_LT(service.load.cycle_time * figures.cycles, 0.06 * Seconds(30));
  EXPECT_LT(figures.peak_bytes, 1.75 * service.load.live);
}

// Young cycles free nearly all of it, so its allocation would never set off a full one.
TEST_P(Simulation, WhatABusyProgramDropsBesideItsNurseryIsFreeSoon) {
  SimulatedService service(
      {.capacity = 10e9, .live = 400e6, .rate = 500e6, .young_death_share = 0.999}, GetParam());
  service.run(0.3);
  service.drop(300e6);
  service.run(1.5);
  EXPECT_LT(service.used_bytes(), 200e6);
}

TEST_P(Simulation, AHeapUsesWhatItHoldsFromAnEarlierPeakAndKeepsNoMoreForThat) {
  constexpr Load kFast{.capacity = 10e9, .live = 400e6, .rate = 1000e6};
  const auto run_holding = [&](double committed_bytes) {
    SimulatedService service(kFast, GetParam());
    service.committed_bytes = committed_bytes;
    service.run(2);
    const auto figures = service.run(10);
    const auto ceiling = static_cast<double>(service.decisions.ready_ceiling);
    EXPECT_LT(service.used_bytes() + ceiling, 2.6 * kFast.live);
    return figures;
  };
  const auto usual = run_holding(0);
  const auto after_peak = run_holding(2.4 * kFast.live);
  EXPECT_LT(3 * after_peak.cycles, 2 * usual.cycles);
  EXPECT_LT(after_peak.peak_bytes, 2.2 * kFast.live);
  // The pager will release most of this, which must not be committed again.
  EXPECT_LT(run_holding(10 * kFast.live).peak_bytes, 2.3 * kFast.live);
}

TEST_P(Simulation, AFastProgramWithNoCapToSpeakOfStaysWithinTwiceItsLiveData) {
  for (const double rate : {500e6, 1000e6, 1300e6}) {
    SimulatedService service({.capacity = 10e9, .live = 400e6, .rate = rate}, GetParam());
    service.run(2);
    const auto figures = service.run(5);
    EXPECT_EQ(figures.waits, 0U);
    EXPECT_LT(figures.peak_bytes, 1.85 * service.load.live) << rate;  // the rest is for tables
  }
}

TEST_P(Simulation, AFastProgramWithLittleAliveSavesCpuRatherThanMemory) {
  SimulatedService service(
      {.capacity = 10e9, .live = 30e6, .rate = 600e6, .cycle_time = Seconds(0.02)}, GetParam());
  service.run(2);
  EXPECT_LT(service.run(5).cycles, 55U);
}

TEST_P(Simulation, ASmallProgramStaysSmallHoweverFastItAllocates) {
  SimulatedService service({.live = 1e6, .rate = 500e6, .cycle_time = Seconds(0.005)}, GetParam());
  for (int step = 0; step < 100; ++step) {
    const double peak = service.run(0.02).peak_bytes;
    ASSERT_LT(peak + static_cast<double>(service.decisions.ready_floor), 16.5e6);
  }
}

// Half a megabyte is alive, and the rest dies young.
constexpr Load kNewSmallProgram{.live = 0.5e6,
                                .rate = 2e9,
                                .scope_bytes = 64e3,
                                .scope_time = Seconds(5e-6),
                                .young_death_share = 0.99,
                                .young_time_share = 0.5,
                                .cycle_time = Seconds(0.0005),
                                .has_had_cycle = false};

TEST_P(Simulation, ANewHeapGetsItsNurseryBeforeMuchGarbageHasPiledUp) {
  SimulatedService service(kNewSmallProgram, GetParam());
  const auto figures = service.run(0.05);
  EXPECT_GT(figures.young_cycles, 20U);
  EXPECT_LT(figures.peak_bytes, 7e6);
}

TEST_P(Simulation, ASlowPagerDoesNotSwellASmallHeapByHoldingUpItsCycles) {
  Load load = kNewSmallProgram;
  load.commit_time = Seconds(0.0023);
  SimulatedService service(load, GetParam());
  service.run(0.5);
  EXPECT_LT(service.committed_bytes, 14e6);
}

// The collector needs half of its core, and the pager would need more if the heap kept growing.
constexpr Load kNewProgramWithDestructors{.capacity = 10e9,
                                          .live = 20e6,
                                          .rate = 450e6,
                                          .destructor_share = 1,
                                          .cycle_time = Seconds(0.015),
                                          .commit_time = Seconds(0.003),
                                          .time_to_order_byte = Seconds(1.1e-9),
                                          .has_had_cycle = false};

TEST_P(Simulation, ASlowPagerDoesNotKeepTheCollectorFromCatchingUp) {
  SimulatedService service(kNewProgramWithDestructors, GetParam());
  service.run(3);
  EXPECT_LT(service.committed_bytes, 200e6);
  EXPECT_LT(service.idle_pager_wakes, 50U);
}

TEST_P(Simulation, ThePagerKeepsUpWithALongScopeAndWithLiveDataThatGrows) {
  Load stuck = kNewProgramWithDestructors;
  stuck.is_collector_stuck = true;
  Load growing = kNewProgramWithDestructors;
  growing.kept_share = 1;
  for (const Load& load : {stuck, growing}) {
    SimulatedService service(load, GetParam());
    service.run(0.3);
    for (int step = 0; step < 200; ++step) {
      service.run(0.005);
      ASSERT_GT(service.decisions.ready_floor, 0U);
    }
  }
}

TEST_P(Simulation, ThePagerDoesNotStandBackForLongCyclesOrForOnesThatAreStuck) {
  SimulatedService slow({.rate = kFlatOut}, GetParam());
  slow.run(1);
  for (int step = 0; step < 100; ++step) {
    slow.run(0.005);
    ASSERT_FALSE(slow.decisions.pager_stands_back);
  }

  Load load = kNewSmallProgram;
  load.is_collector_stuck = true;
  SimulatedService stuck(load, GetParam());
  stuck.run(0.003);
  EXPECT_TRUE(stuck.decisions.pager_stands_back);
  stuck.run(0.05);
  EXPECT_FALSE(stuck.decisions.pager_stands_back);

  // A young cycle takes seconds, and a full one that has long been due cannot begin.
  SimulatedService held_up(kNewSmallProgram, GetParam());
  held_up.run(0.05);
  held_up.load.young_time_share = 10'000;
  held_up.run(0.06);
  EXPECT_NE(held_up.decisions.due, CycleCause::none);
  EXPECT_FALSE(held_up.decisions.pager_stands_back);
}

TEST_P(Simulation, MemoryIsCommittedAheadOnlyWhileTheHeapGrows) {
  SimulatedService service({.capacity = 10e9, .rate = 500e6, .kept_share = 1}, GetParam());
  service.run(1);
  EXPECT_GT(service.decisions.ready_floor, 40'000'000U);
  service.load.kept_share = 0;
  service.run(3);
  for (int step = 0; step < 40; ++step) {
    service.run(0.05);
    ASSERT_LT(service.decisions.ready_floor, 30'000'000U);
  }
}

TEST_P(Simulation, WasteThatABusyProgramToleratedIsCompactedOnceItStops) {
  SimulatedService service({.rate = 1e6}, GetParam());
  service.run(3);
  const std::size_t while_busy = service.tolerated_waste;
  service.load.rate = 0;
  service.run(30);
  EXPECT_TRUE(service.decisions.is_idle);
  EXPECT_LE(service.tolerated_waste, while_busy / 2);
}

TEST_P(Simulation, TheGrowthPercentTradesMemoryForCycles) {
  for (const unsigned percent : {50U, 400U}) {
    SimulatedService service({.capacity = 10e9, .rate = 200e6, .growth_percent = percent},
                             GetParam());
    service.run(1);
    const auto figures = service.run(20);
    const double garbage = service.load.live * percent / 100;
    EXPECT_NEAR(static_cast<double>(figures.cycles), 20 * 200e6 / garbage, 3) << percent;
    EXPECT_NEAR(figures.peak_bytes, service.load.live + garbage + 20e6, 10e6) << percent;
  }
}

TEST_P(Simulation, ALoweredCapIsFollowed) {
  SimulatedService service({.capacity = 1000e6, .threads = 8, .rate = 500e6}, GetParam());
  service.run(2);
  while (service.used_bytes() > 200e6) service.run(0.01);
  service.load.capacity = 250e6;
  EXPECT_EQ(service.run(3).failures, 0U);
}

TEST_P(Simulation, ScopesOfMostOfTheRoomTakeTurns) {
  SimulatedService service({.rate = kFlatOut, .scope_bytes = 60e6}, GetParam());
  const auto figures = service.run(10);
  EXPECT_EQ(figures.failures, 0U);
  EXPECT_GT(figures.rate, 200e6);
}

TEST_P(Simulation, HugeRequestsThatRecurAmongSmallOnesFindRoom) {
  SimulatedService service({.threads = 2, .rate = 100e6, .huge_bytes = 36e6, .huge_one_in = 500},
                           GetParam());
  service.run(5);
  service.load.rate = kFlatOut;
  const auto figures = service.run(20);
  EXPECT_EQ(figures.failures, 0U);
}

TEST_P(Simulation, SmallScopesDoNotStarveAThreadOfLargeOnes) {
  SimulatedService service({.threads = 16, .rate = 400e6, .first_thread_bytes = 100e6}, GetParam());
  service.run(2);
  const auto figures = service.run(15);
  EXPECT_EQ(figures.failures + figures.of(WaitEnd::full), 0U);
  EXPECT_LT(figures.longest_wait, 10 * service.load.cycle_time);
}

TEST_P(Simulation, NewThreadsAreJudgedByThoseBeforeThem) {
  SimulatedService service(
      {.threads = 64, .rate = kFlatOut, .scope_time = Seconds(0.002), .are_threads_new = true},
      GetParam());
  EXPECT_EQ(service.run(5).failures, 0U);
}

TEST_P(Simulation, InLittleRoomEachKindOfObjectStillGetsItsRegion) {
  SimulatedService service({.capacity = 20e6,
                            .live = 16.5e6,
                            .threads = 64,
                            .rate = 1e6,
                            .scope_bytes = 50e3,
                            .scope_time = Seconds(0.002),
                            .cycle_time = Seconds(0.01),
                            .kinds = 5},
                           GetParam());
  service.run(10);
  service.load.rate = kFlatOut;
  const auto figures = service.run(10);
  EXPECT_GT(figures.waits, 0U);
  EXPECT_EQ(figures.failures, 0U);
}

TEST_P(Simulation, RegionsThatWereEvacuatedAreFreedSoon) {
  SimulatedService service({.capacity = 1000e6, .waste_share = 1}, GetParam());
  service.run(10);
  service.drop(80e6);
  while (service.run(0.05).cycles == 0) {
  }
  service.run(0.4);
  EXPECT_EQ(service.used_bytes(), service.load.live);
}

TEST_P(Simulation, ATableThatIsDroppedIsFreeBeforeTheNextIsMade) {
  SimulatedService service({.cycle_time = Seconds(0.002)}, GetParam());
  for (int reload = 0; reload < 20; ++reload) {
    ASSERT_TRUE(service.make_live(100e6)) << reload;
    service.run(0.06);
    service.drop(100e6);
    service.run(0.1);
  }
}

TEST_P(Simulation, GarbageThatOnlyCopiesCanFreeLeavesRoomForThem) {
  SimulatedService service({.threads = 256, .rate = kFlatOut, .waste_share = 1}, GetParam());
  service.run(5);
  const auto figures = service.run(5);
  EXPECT_EQ(figures.failures, 0U);
  EXPECT_GT(figures.rate, 50e6);
}

TEST_P(Simulation, SlowDestructorsSetThePace) {
  SimulatedService service({.threads = 16,
                            .rate = kFlatOut,
                            .destructor_share = 1,
                            .destructor_rate = 20e6,
                            .cycle_time = Seconds(0.01)},
                           GetParam());
  EXPECT_EQ(service.run(5).failures, 0U);
  const auto figures = service.run(5);
  EXPECT_EQ(figures.failures + figures.of(WaitEnd::full) + figures.of(WaitEnd::stall), 0U);
  EXPECT_NEAR(figures.rate, 20e6, 5e6);
  EXPECT_LT(figures.peak_bytes, 0.95 * service.load.capacity);
}

TEST_P(Simulation, ATraceWaitsForQuickDestructorsAndSoFreesTheirObjects) {
  SimulatedService service(
      {.threads = 4, .rate = kFlatOut, .destructor_share = 1, .destructor_rate = 4e9}, GetParam());
  service.run(2);
  EXPECT_GT(service.run(5).rate, 1.5 * rate_by_the_manual(service.load));
}

TEST_P(Simulation, DestructorsThatNeverRunHoldNobodyForLong) {
  SimulatedService service({.rate = kFlatOut, .destructor_share = 1, .destructor_rate = 0},
                           GetParam());
  const auto figures = service.run(5);
  EXPECT_GT(figures.peak_bytes, 0.99 * service.load.capacity);
  EXPECT_LT(figures.longest_wait, Seconds(1.5));
}

TEST_P(Simulation, DestructorsThatFreeNothingHoldNobodyForLong) {
  Load load{.rate = kFlatOut, .destructor_share = 1, .destructor_rate = 1000};
  load.do_destructors_free = false;
  SimulatedService service(load, GetParam());
  const auto figures = service.run(5);
  EXPECT_GT(figures.of(WaitEnd::full), 0U);
  EXPECT_LT(figures.longest_wait, Seconds(2));
}

TEST_P(Simulation, DeadExternalsStayWithinTheRoom) {
  SimulatedService service({.threads = 4,
                            .rate = kFlatOut,
                            .scope_bytes = 100,
                            .destructor_share = 1,
                            .external_per_byte = 10'000},
                           GetParam());
  service.run(1);
  const auto figures = service.run(5);
  EXPECT_GT(figures.cycles, 20U);
  EXPECT_LT(figures.peak_external_bytes, 160e6);
}

TEST_P(Simulation, AStarvedCollectorSlowsThreadsAndFailsNone) {
  SimulatedService service({.threads = 256, .rate = 300e6, .scope_bytes = 128e3}, GetParam());
  service.run(2);
  service.load.cycle_time = Seconds(5);
  const auto figures = service.run(12);
  EXPECT_EQ(figures.failures + figures.of(WaitEnd::stall), 0U);
  EXPECT_GT(figures.longest_wait, Seconds(2));
}

TEST_P(Simulation, AStuckCollectorHoldsNobodyForMoreThanASecond) {
  SimulatedService service({.threads = 4, .rate = 300e6}, GetParam());
  service.run(2);
  service.load.is_collector_stuck = true;
  const auto stuck = service.run(4);
  EXPECT_GT(stuck.of(WaitEnd::stall), 0U);
  EXPECT_LT(stuck.longest_wait, Seconds(1.1));
  service.load.is_collector_stuck = false;
  service.run(2);
  EXPECT_EQ(service.run(2).failures, 0U);
}

TEST_P(Simulation, AStoppedProcessIsNoStall) {
  SimulatedService service({.threads = 256, .rate = kFlatOut}, GetParam());
  service.run(2);
  service.load.is_collector_stuck = true;
  service.run(0.3);
  service.stop_for(Seconds(600));
  const auto resumed = service.run(0.3);
  service.load.is_collector_stuck = false;
  const auto later = service.run(3);
  EXPECT_EQ(resumed.of(WaitEnd::stall) + later.of(WaitEnd::stall), 0U);
  EXPECT_EQ(resumed.failures + later.failures, 0U);
}

// A thread that is let through for a lock, or whose wait is bounded, leaves the line and soon comes
// back. Nobody looks at the collector meanwhile.
TEST(Pacer, SeesAStallThoughTheLineIsEmptyNowAndThen) {
  for (const bool is_stuck : {true, false}) {
    for (const int ticks_in_line : {1, 10, 500}) {
      detail::Pacer::Sample sample{.now = {}, .capacity_bytes = 100'000'000};
      detail::Pacer pacer({}, sample);
      bool has_stalled = false;
      for (int tick = 0, waits = 0; tick < 3000; ++tick) {
        sample.now += std::chrono::milliseconds(1);
        sample.collector_progress = std::chrono::milliseconds(is_stuck ? 0 : waits);
        if (tick % (ticks_in_line + 1) == 0) {
          sample.collector_progress.reset();
          ++waits;
        }
        pacer.observe(sample);
        has_stalled |= pacer.decide().is_collector_stalled;
      }
      EXPECT_EQ(has_stalled, is_stuck) << ticks_in_line << " ticks in line";
    }
  }
}

TEST_P(Simulation, AProgramThatOutrunsFullCyclesGetsItsNursery) {
  SimulatedService service({.threads = 4, .rate = 9e9, .young_death_share = 0.9997}, GetParam());
  service.run(2);
  const auto figures = service.run(4);
  EXPECT_GT(figures.rate, 8.4e9);
  EXPECT_LE(figures.cycles, 2U);
}

TEST_P(Simulation, FullCyclesThatRunBackToBackLetANurseryHaveItsTrial) {
  for (const double capacity : {300e6, 400e6, 600e6, 1e9, 20e9}) {
    for (const double rate : {1e9, 1.5e9, 2e9, 3e9, 5e9}) {
      SCOPED_TRACE(::testing::Message() << capacity << " bytes, " << rate << " a second");
      SimulatedService service({.capacity = capacity,
                                .live = 135e6,
                                .threads = 4,
                                .rate = rate,
                                .cycle_time = Seconds(0.065)},
                               GetParam());
      ASSERT_GE(service.run(1).cycles, 10U);
      service.load.young_death_share = 0.9997;
      service.run(1);
      EXPECT_LE(service.run(1).cycles, 2U);
    }
  }
}

TEST_P(Simulation, ALargeNurseryDoesNotSetOffFullCyclesBackToBack) {
  SimulatedService service({.capacity = 400e6,
                            .live = 135e6,
                            .threads = 4,
                            .rate = 6e9,
                            .young_death_share = 0.9997,
                            .young_time_share = 0.02,
                            .cycle_time = Seconds(0.06)},
                           GetParam());
  service.run(1);
  EXPECT_LE(service.run(2).cycles, 4U);
}

TEST_P(Simulation, ObjectsThatAreBornOldOpenNoNursery) {
  SimulatedService service({.rate = 100e6, .young_death_share = 0.01, .destructor_share = 1},
                           GetParam());
  service.run(1);
  EXPECT_EQ(service.run(10).young_cycles, 0U);
}

TEST_P(Simulation, ANurseryThatGetsNoRegionsCloses) {
  SimulatedService service({.rate = 300e6, .young_death_share = 0.95, .has_only_holes = true},
                           GetParam());
  const auto figures = service.run(20);
  EXPECT_LE(figures.young_cycles, 2 * (static_cast<unsigned>(std::bit_width(figures.cycles)) + 2));
}

TEST_P(Simulation, ANurseryCausesNoWaitBelowTheSustainableRate) {
  for (const double young_death_share : {0.1, 0.6, 0.95}) {
    SimulatedService service({.rate = 20e6, .young_death_share = young_death_share}, GetParam());
    service.run(3);
    service.load.rate = 0.7 * sustainable(service);
    EXPECT_EQ(service.run(10).waits, 0U) << young_death_share;
  }
}

TEST_P(Simulation, TheSustainableRateCountsOnYoungCyclesWithinFullOnes) {
  for (const double young_death_share : {0.6, 0.9, 0.999}) {
    SCOPED_TRACE(young_death_share);
    // It reads too, so that full cycles come however much the young ones free.
    SimulatedService service(
        {.rate = 50e6, .young_death_share = young_death_share, .is_reading = true}, GetParam());
    service.run(6);
    const double promised = sustainable(service);
    EXPECT_GT(promised, young_death_share > 0.99 ? 3 * rate_by_the_manual(service.load) : 0);
    service.load.rate = 0.7 * promised;
    const auto steady = service.run(15);
    EXPECT_GE(steady.cycles, 2U);
    EXPECT_EQ(steady.waits, 0U);
    service.load.rate = kFlatOut;
    EXPECT_EQ(service.run(1).failures, 0U);
  }
}

TEST_P(Simulation, ATrialOfANurseryInWhichAllSurvivesTakesOneYoungCycle) {
  SimulatedService service({.rate = 300e6, .young_death_share = 0.05}, GetParam());
  const auto figures = service.run(20);
  EXPECT_EQ(figures.waits, 0U);
  // The trials are 1, 2, 4 and so on full cycles apart.
  EXPECT_LE(figures.young_cycles, static_cast<unsigned>(std::bit_width(figures.cycles)) + 2);
}

}  // namespace tandem::test::pacer_test
