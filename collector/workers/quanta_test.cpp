// When Tandem's threads give up their cores, on a simulated core with a simulated clock.

#include "collector/workers/quanta.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tandem::detail::quanta_test {
namespace {

using namespace std::chrono_literals;

constexpr arch::Duration kStep = 10us;
constexpr arch::Duration kOwnSlice = 500us;

enum class Rival : std::uint8_t { none, asleep, elsewhere, busy };

// One of Tandem's threads, with endless work, and what else wants its core.
struct Core {
  void run_for(arch::Duration length) {
    held.clear();
    for (const arch::Time end = now + length; now < end;) {
      pass(kStep, true);
      slice_used += kStep;
      if (slice_used >= kOwnSlice && busy_threads > 1) lose_slice();
      if (!quanta.is_look_due(now)) continue;
      if (rival == Rival::none) usage.rival.reset();
      const Quanta::Turn turn = quanta.look(now, std::exchange(usage, {0s, 0s}));
      if (turn == Quanta::Turn::yield && rival == Rival::busy) lose_slice();
      if (turn == Quanta::Turn::rest) {
        const arch::Duration end_of_rest = quanta.rest_end().time_since_epoch();
        pass(end_of_rest + ((tick - (end_of_rest % tick)) % tick) - now.time_since_epoch(), false);
      }
      quanta.resume(now, turn);
    }
  }

  // Each of the others gets a turn as long as the whole slice, however little of it was used.
  void lose_slice() {
    pass(busy_threads * kOwnSlice, false);
    slice_used = 0s;
  }

  void pass(arch::Duration time, bool is_held) {
    now += time;
    held.insert(held.end(), static_cast<std::size_t>(time / kStep), is_held);
    if (is_held) usage.own += time;
    if (rival == Rival::elsewhere) *usage.rival += time;
    if (rival == Rival::busy && !is_held) *usage.rival += time / busy_threads;
  }

  [[nodiscard]] double share() const {
    return static_cast<double>(std::ranges::count(held, true)) / static_cast<double>(held.size());
  }
  [[nodiscard]] arch::Duration most_held_in(arch::Duration window) const {
    std::ptrdiff_t most = 0;
    for (auto first = held.begin(); held.end() - first >= window / kStep; ++first) {
      most = std::max(most, std::count(first, first + (window / kStep), true));
    }
    return most * kStep;
  }

  Rival rival = Rival::busy;
  int busy_threads = 1;         // with the rival
  arch::Duration tick = kStep;  // a thread that wakes gets the core at the next of these

  Quanta quanta{};
  arch::Time now = arch::Time() + 1h;
  Quanta::Usage usage{0s, 0s};
  arch::Duration slice_used{};
  std::vector<bool> held{};  // in each step
};

TEST(Quanta, LeaveABusyMutatorHalfOfAnyTwoMilliseconds) {
  for (arch::Duration offset = 0s; offset < Quanta::kPeriod; offset += 50us) {
    Core core;
    core.now += offset;
    core.run_for(30ms);
    EXPECT_LE(core.most_held_in(1ms), 500us);
    EXPECT_LE(core.most_held_in(2ms), 1ms);
    EXPECT_GT(core.share(), 1.0 / 3);
  }
}

TEST(Quanta, CostNothingOnACoreThatNobodyElseWants) {
  for (const Rival rival : {Rival::none, Rival::asleep, Rival::elsewhere}) {
    Core core{.rival = rival};
    core.run_for(30ms);
    EXPECT_EQ(core.share(), 1);
  }
}

// As it does to wait for memory, or in collect().
TEST(Quanta, EndWithinTwoPeriodsWhenTheMutatorSleepsOrMovesAway) {
  for (const Rival rival : {Rival::asleep, Rival::elsewhere}) {
    Core core;
    core.run_for(10ms);
    core.rival = rival;
    core.run_for(2 * Quanta::kPeriod);
    core.run_for(10ms);
    EXPECT_EQ(core.share(), 1);
  }
}

TEST(Quanta, BeginAtOnceWhenASleepingMutatorWakes) {
  Core core{.rival = Rival::asleep};
  core.run_for(10ms);
  core.rival = Rival::busy;
  core.run_for(10ms);
  EXPECT_LE(core.most_held_in(2ms), 1ms);
}

TEST(Quanta, GrowIfTheKernelGivesTheCoreBackOnlyAtATick) {
  Core core{.tick = 4ms};
  core.run_for(100ms);
  EXPECT_LT(core.most_held_in(2ms), 1ms);
  EXPECT_GT(core.share(), 0.15);
}

TEST(Quanta, LeaveTheMutatorItsHalfAfterALateWakingToo) {
  Core core;
  core.run_for(10ms);
  std::vector<bool> held;
  for (const arch::Duration tick : {4000us, 10us, 2500us, 10us, 1700us, 10us}) {
    core.tick = tick;
    core.run_for(5ms);
    held.insert(held.end(), core.held.begin(), core.held.end());
  }
  core.held = held;
  EXPECT_LE(core.most_held_in(2ms), 1ms);
}

TEST(Quanta, DoNotStarveTheThreadAmongManyBusyOnes) {
  for (const int threads : {2, 3, 8, 64}) {
    Core core{.busy_threads = threads};
    core.run_for(2s);
    const double fair_share = 1.0 / (threads + 1);
    EXPECT_GT(core.share(), fair_share * 0.45) << threads;
  }
}

TEST(Quanta, OfTwoThreadsOnOneCoreCoincide) {
  Core first;
  Core second;
  second.now += 370us;
  first.run_for(10ms);
  second.run_for(first.now - second.now);
  first.run_for(second.now - first.now);
  ASSERT_TRUE(first.now == second.now);
  first.run_for(10ms);
  second.run_for(10ms);
  EXPECT_EQ(first.held, second.held);
}

}  // namespace
}  // namespace tandem::detail::quanta_test
