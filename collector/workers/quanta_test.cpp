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

// One of Tandem's threads. It has endless work, unless it naps.
struct Thread {
  arch::Duration nap{};  // after each job
  arch::Duration job{};
  // A page fault that takes this long, if Quanta allows it. Otherwise the work is in small steps.
  arch::Duration huge_fault{};

  Quanta quanta{};
  Quanta::Usage usage{0s, 0s};
  Quanta::Turn turn = Quanta::Turn::work;
  arch::Time wakes_at{};
  arch::Duration worked{};
};

// Those threads, and what else wants their core. The one that woke first has it until it gives way.
struct Core {
  void run_for(arch::Duration length) {
    held.clear();
    for (const arch::Time end = now + length; now < end;) {
      Thread& thread = *std::ranges::min_element(threads, {}, &Thread::wakes_at);
      if (now < thread.wakes_at) {
        pass(kStep, nullptr);
      } else if (thread.turn != Quanta::Turn::work) {
        take(thread, thread.quanta.resume(now, thread.turn, quanta));
      } else {
        work(thread);
      }
    }
  }

  void work(Thread& thread) {
    const bool is_huge = thread.huge_fault != 0s && thread.quanta.allows_step_of(thread.huge_fault);
    pass(is_huge ? thread.huge_fault : kStep, &thread);
    slice_used += kStep;
    if (slice_used >= kOwnSlice && busy_threads > 1) lose_slice();
    if (thread.quanta.is_look_due(now)) {
      if (rival == Rival::none) thread.usage.rival.reset();
      take(thread, thread.quanta.look(now, std::exchange(thread.usage, {0s, 0s}), quanta));
    }
    if (thread.nap != 0s && thread.worked % thread.job == 0s) {
      thread.wakes_at = std::max(thread.wakes_at, now + thread.nap);
    }
  }

  void take(Thread& thread, Quanta::Turn turn) {
    if (turn == Quanta::Turn::yield) {
      if (rival == Rival::busy) lose_slice();
      thread.wakes_at = now;
    } else if (turn == Quanta::Turn::rest) {
      const arch::Time end = thread.quanta.rest_end();
      thread.wakes_at = end + ((tick - (end.time_since_epoch() % tick)) % tick);
    }
    thread.turn = turn;
  }

  // Each of the others gets a turn as long as the whole slice, however little of it was used.
  void lose_slice() {
    pass(busy_threads * kOwnSlice, nullptr);
    slice_used = 0s;
  }

  void pass(arch::Duration time, Thread* holder) {
    now += time;
    held.insert(held.end(), static_cast<std::size_t>(time / kStep), holder != nullptr);
    if (holder != nullptr) {
      holder->usage.own += time;
      holder->worked += time;
    }
    for (Thread& thread : threads) {
      if (rival == Rival::elsewhere) *thread.usage.rival += time;
      if (rival == Rival::busy && holder == nullptr) *thread.usage.rival += time / busy_threads;
    }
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
  int busy_threads = 1;       // with the rival
  arch::Duration tick = 1ns;  // a thread that wakes gets the core at the next of these

  std::vector<Thread> threads = std::vector<Thread>(1);

  CoreQuanta quanta{};
  arch::Time now = arch::Time() + 1h;
  arch::Duration slice_used{};
  std::vector<bool> held{};  // in each step
};

TEST(Quanta, LeaveABusyMutatorHalfOfAnyTwoMilliseconds) {
  Core core;
  core.run_for(30ms);
  EXPECT_LE(core.most_held_in(1ms), 500us);
  EXPECT_LE(core.most_held_in(2ms), 1ms);
  EXPECT_GT(core.share(), 1.0 / 3);
}

TEST(Quanta, CostNothingOnACoreThatNobodyElseWants) {
  for (const Rival rival : {Rival::none, Rival::asleep, Rival::elsewhere}) {
    Core core{.rival = rival};
    core.run_for(30ms);
    EXPECT_EQ(core.share(), 1);
  }
}

// As it does to wait for memory, or in collect().
TEST(Quanta, EndSoonWhenTheMutatorSleepsOrMovesAway) {
  for (const Rival rival : {Rival::asleep, Rival::elsewhere}) {
    Core core;
    core.run_for(10ms);
    core.rival = rival;
    core.run_for(2ms);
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

// As the collector, the pager and the finalizer do in a heap that grows.
TEST(Quanta, AreSharedByTheThreadsOfACoreAndStarveNone) {
  for (const int count : {2, 3, 4}) {
    Core core{.threads = std::vector<Thread>(static_cast<std::size_t>(count))};
    core.run_for(10ms);
    for (Thread& thread : core.threads) thread.worked = 0s;
    core.run_for(100ms);
    EXPECT_LE(core.most_held_in(2ms), 900us) << count;
    for (const Thread& thread : core.threads) EXPECT_GT(thread.worked, 25ms / count) << count;
  }
}

TEST(Quanta, AlsoHoldForAThreadThatIsWokenDuringARest) {
  for (arch::Duration nap = 100us; nap < 3ms; nap += 170us) {
    Core core{.threads = {{}, {.nap = nap, .job = 200us}}};
    core.run_for(10ms);
    core.run_for(50ms);
    EXPECT_LE(core.most_held_in(2ms), 1ms) << nap.count();
  }
}

// As when the mutator waits for memory, and that wakes the collector while the pager is resting.
TEST(Quanta, EndForEveryThreadWhenTheMutatorSleeps) {
  for (arch::Duration offset = 0s; offset < 2ms; offset += 100us) {
    Core core{.threads = {{}, {.wakes_at = arch::Time::max()}}};
    core.run_for(10ms + offset);
    core.rival = Rival::asleep;
    core.threads.back().wakes_at = core.now;
    core.run_for(10ms);
    for (Thread& thread : core.threads) thread.worked = 0s;
    core.run_for(30ms);
    for (const Thread& thread : core.threads) EXPECT_GT(thread.worked, 12ms) << offset.count();
  }
}

TEST(Quanta, AllowALongFaultOnlyOnACoreThatNobodyElseWants) {
  const std::vector<Thread> collector_and_pager{{}, {.huge_fault = 3ms}};
  Core shared{.threads = collector_and_pager};
  shared.run_for(20ms);
  shared.run_for(50ms);
  EXPECT_LE(shared.most_held_in(2ms), 1ms);
  EXPECT_TRUE(shared.threads.back().quanta.allows_step_of(100us));
  EXPECT_GT(shared.threads.back().worked, 10ms);

  Core spare{.rival = Rival::elsewhere, .threads = collector_and_pager};
  spare.run_for(20ms);
  EXPECT_TRUE(spare.threads.back().quanta.allows_step_of(3ms));
}

}  // namespace
}  // namespace tandem::detail::quanta_test
