// The ledger and the waiting line under small scripted loads, with no pacer and no collector.

#include "collector/pacing/waiting_line.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "collector/pacing/ledger.h"
#include "tandem/abi/layout.h"

namespace tandem::detail::waiting_line_test {

// No cycle comes. Each Scope takes much from the pool, and a little from a size that has holes.
TEST(WaitingLine, HolesThatAScopeHardlyUsesDoNotGetItAdmitted) {
  constexpr std::size_t kRoom = 4'000'000;
  constexpr std::size_t kHoles = 1'000'000;
  constexpr std::size_t kPart = 10'000;
  const Source holes{[](std::size_t bytes) { return bytes; }, kHoles};
  // With many threads, some last ran before memory was low.
  for (const std::size_t threads : {1U, 10U, 40U}) {
    for (std::size_t odd_part = 0; odd_part < 6; ++odd_part) {
      std::size_t pool = kRoom - kHoles;
      Ledger ledger([&] { return pool; }, [] { return kHoles; });
      ledger.set_terms({.room_bytes = kRoom, .paced_bytes = kRoom / 3, .floor_bytes = kRoom / 6});
      const WaitingLine line(ledger, kUsualPatience);
      std::vector<Account> accounts(threads);
      for (std::size_t turn = 0; turn < 100; ++turn) {
        Account& account = accounts[turn % threads];
        std::optional<Waiter> waiter;
        if (!line.try_admit(account, false, [] { return arch::Time(); }, waiter)) continue;
        ASSERT_GE(pool, 5 * kPart) << threads << " threads, part " << odd_part;
        for (std::size_t part = 0; part < 6; ++part) {
          if (part != odd_part) pool -= kPart;
          ledger.charge(account, part == odd_part ? 1000 : kPart,
                        part == odd_part ? holes : Source());
        }
        ledger.settle(account);
      }
      EXPECT_LT(pool, kRoom / 6);
    }
  }
}

TEST(WaitingLine, WaitsWithNoBoundDoNotHideTheDeadlinesBehindThem) {
  Ledger ledger([] { return 0; }, [] { return 0; });
  WaitingLine line(ledger, kUsualPatience);
  const auto second = [](int number) { return arch::Time() + std::chrono::seconds(number); };
  Account account;
  std::deque<Waiter> waiters;
  for (int number = 0; number < 4; ++number) {
    Waiter& waiter = waiters.emplace_back(account, Ledger::Request{}, WaitCause::memory);
    line.join(waiter, {});
    if (number % 2 == 1) waiter.deadline = second(number);
  }
  EXPECT_EQ(line.first_deadline(), second(1));
  line.leave(waiters[1], WaitEnd::bound);
  EXPECT_EQ(line.first_deadline(), second(3));
  line.leave(waiters[3], WaitEnd::bound);
  EXPECT_EQ(line.first_deadline(), arch::Time::max());
}

// Each thread last ran just after a sweep, when its main source had the most holes. No cycle comes.
TEST(WaitingLine, HolesThatWereTheShortestDoNotHideThatTheMainOnesHaveRunOut) {
  constexpr std::size_t kRoom = 4'000'000;
  constexpr std::size_t kFewHoles = 1'000'000;
  constexpr std::size_t kPart = 10'000;
  static std::size_t main_holes = 0;
  const Source main{[](std::size_t) { return main_holes; }};
  const Source odd{[](std::size_t bytes) { return bytes; }, kFewHoles};
  // With the wider band both sources are low from the start, and with the other neither is.
  for (const std::size_t paced_bytes : {kRoom / 3, 2 * kRoom}) {
    for (std::size_t odd_part = 0; odd_part < 6; ++odd_part) {
      Ledger ledger([] { return 0; }, [] { return main_holes + kFewHoles; });
      ledger.set_terms({.room_bytes = kRoom, .paced_bytes = paced_bytes, .floor_bytes = kRoom / 6});
      const auto run_scope = [&](Account& account) {
        for (std::size_t part = 0; part < 6; ++part) {
          if (part != odd_part) main_holes -= kPart;
          ledger.charge(account, part == odd_part ? 1000 : kPart, part == odd_part ? odd : main);
        }
        ledger.settle(account);
      };
      std::vector<Account> accounts(80);
      for (Account& account : accounts) {
        main_holes = kRoom - kFewHoles;
        run_scope(account);
      }
      const WaitingLine line(ledger, kUsualPatience);
      for (Account& account : accounts) {
        std::optional<Waiter> waiter;
        if (!line.try_admit(account, false, [] { return arch::Time(); }, waiter)) continue;
        ASSERT_GE(main_holes, 5 * kPart) << "part " << odd_part;
        run_scope(account);
      }
      EXPECT_LT(main_holes, kRoom / 6);
    }
  }
}

// Each thread is held up just after it has counted the pool, while all the later ones run.
TEST(Ledger, ACrowdThatSleepsWhileItAsksGetsNoneOfTheFloor) {
  constexpr std::size_t kRoom = 3'000'000;
  constexpr std::size_t kFloor = kRoom / 6;
  constexpr std::size_t kScope = 100'000;
  for (const int sleepy_count : {1, 2}) {
    std::size_t pool = kRoom;
    int counts_until_sleep = 0;
    int threads_left = 60;
    std::function<void()> run_thread;
    Ledger ledger(
        [&] {
          const std::size_t counted = pool;
          if (--counts_until_sleep == 0) run_thread();
          return counted;
        },
        [] { return 0; });
    ledger.set_terms({.room_bytes = kRoom, .paced_bytes = 2 * kFloor, .floor_bytes = kFloor});
    run_thread = [&] {
      if (threads_left-- == 0) return;
      counts_until_sleep = sleepy_count;
      Account account;
      const bool is_admitted = ledger.try_promise(account, {.bytes = kScope});
      counts_until_sleep = 0;
      if (!is_admitted) return;
      pool = saturating_subtract(pool, kScope);
      ledger.charge(account, kScope, {});
      ledger.settle(account);
    };
    run_thread();
    EXPECT_GE(pool, kFloor) << "asleep after count " << sleepy_count;
    EXPECT_LT(pool, kRoom);
    EXPECT_EQ(ledger.promised_bytes(), 0U);
  }
}

// Each thread that is admitted takes a region for a small request, and sleeps before it has put the
// rest back. They do that one by one, or only when all have asked.
TEST(Ledger, ACrowdThatSleepsWithARegionEachGetsNoneOfTheFloor) {
  constexpr std::size_t kRoom = 48 * kRegionBytes;
  constexpr std::size_t kFloor = kRoom / 6;
  for (const bool takes_at_once : {true, false}) {
    std::size_t pool = kRoom;
    Ledger ledger([&] { return pool; }, [] { return 0; });
    ledger.set_terms({.room_bytes = kRoom, .paced_bytes = 2 * kFloor, .floor_bytes = kFloor});
    // The second round shows that the first has left no debt.
    for (int round = 0; round < 2; ++round) {
      std::vector<Account> accounts(200);
      std::size_t admitted = 0;
      for (Account& account : accounts) {
        if (!ledger.try_promise(account, {.bytes = 10'000})) continue;
        ++admitted;
        if (takes_at_once) pool = saturating_subtract(pool, kRegionBytes);
      }
      EXPECT_LE(admitted * kRegionBytes, kRoom - kFloor);
      EXPECT_GE(admitted * kRegionBytes, kRoom / 4);
      pool = kRoom;
      for (Account& account : accounts) ledger.settle(account);
    }
  }
}

// Another thread that saw the debit would wait for memory that it could have had.
TEST(Ledger, ARequestThatCannotFitIsNeverDebited) {
  std::function<std::size_t()> promised;
  Ledger ledger(
      [&] {
        EXPECT_EQ(promised(), 0U);
        return 1000;
      },
      [] { return 0; });
  promised = [&] { return ledger.promised_bytes(); };
  Account account;
  EXPECT_FALSE(ledger.try_promise(account, {.bytes = 2000, .least_bytes = 2000}));
}

// Threads that all ask for the same, in a line.
struct Crowd {
  Crowd(WaitingLine& line, std::size_t threads, const Ledger::Request& request)
      : accounts(threads) {
    for (Account& account : accounts) {
      line.join(waiters.emplace_back(account, request, WaitCause::memory), {});
    }
  }

  [[nodiscard]] std::size_t ended_with(WaitEnd end) const {
    return static_cast<std::size_t>(std::ranges::count(waiters, end, &Waiter::end));
  }

  std::vector<Account> accounts;
  std::deque<Waiter> waiters;
};

// A Scope sleeps on a lock, which none of the waiters need hold: malloc has locks too. Each thread
// that is let through goes to sleep on that lock as well, before or after it has taken its memory.
TEST(WaitingLine, SendsNoThreadIntoAnEmptyHeapUntilASleepHasLasted) {
  constexpr std::size_t kFloor = 16 * kRegionBytes;
  constexpr std::size_t kScope = 3 * kRegionBytes;
  struct Load {
    std::size_t asked_bytes;
    std::size_t used_bytes;  // a small Scope may hide two regions
    bool takes_at_once;
  };
  for (const std::size_t threads : {12U, 60U, 500U}) {
    for (const Load load : {Load{kScope, kScope, true}, Load{kScope, kScope, false},
                            Load{10'000, 2 * kRegionBytes, false}}) {
      SCOPED_TRACE(testing::Message() << threads << " threads that use " << load.used_bytes);
      std::size_t pool = kFloor;
      Ledger ledger([&] { return pool; }, [] { return 0; });
      ledger.set_terms(
          {.room_bytes = 6 * kFloor, .paced_bytes = 2 * kFloor, .floor_bytes = kFloor});
      WaitingLine line(ledger, kUsualPatience);
      const Crowd crowd(line, threads, {.bytes = load.asked_bytes});
      std::uint64_t sleepers = 1;
      arch::Time now;
      const auto sleep_until = [&](arch::Duration end) {
        for (; now.time_since_epoch() < end; now += std::chrono::microseconds(500)) {
          Waiter* passed = line.let_one_through(sleepers, now);
          if (passed == nullptr) continue;
          ++sleepers;
          if (!load.takes_at_once) continue;
          pool = saturating_subtract(pool, load.used_bytes);
          ledger.charge(passed->account, load.used_bytes, {});
        }
      };
      sleep_until(std::chrono::milliseconds(30));
      const std::size_t used = crowd.ended_with(WaitEnd::lock) * load.used_bytes;
      EXPECT_GT(used, kFloor / 2);
      EXPECT_LE(used, kFloor);
      sleep_until(kUsualPatience);  // one of them may hold the lock after all
      EXPECT_TRUE(line.is_empty());
    }
  }
}

// A reserve would turn a promise into regions at once, which the sleepers may need when they wake.
TEST(WaitingLine, PromisesNothingOfTheFloorToAThreadThatCanWaitAgain) {
  constexpr std::size_t kFloor = 16 * kRegionBytes;
  Ledger ledger([] { return kFloor; }, [] { return 0; });
  ledger.set_terms({.room_bytes = 6 * kFloor, .paced_bytes = 2 * kFloor, .floor_bytes = kFloor});
  WaitingLine line(ledger, kUsualPatience);
  const Crowd crowd(line, 1, {.bytes = kFloor / 2, .least_bytes = kFloor / 2});
  for (arch::Time now; !line.is_empty(); now += std::chrono::milliseconds(1)) {
    line.let_one_through(1, now);
  }
  EXPECT_EQ(ledger.promised_bytes(), 0U);
}

// No cycle frees more than the first did, and yet there is room.
TEST(WaitingLine, DoesNotTakeTheHeapForFullWhileTheRequestFits) {
  constexpr std::size_t kRoom = 32 * kRegionBytes;
  // What is free after each cycle. In the second load, other threads' garbage floats for a while.
  using Cycles = std::vector<std::size_t>;
  for (const Cycles& free : {Cycles(10, kRoom), Cycles{kRoom, kRoom / 4, kRoom / 4, kRoom}}) {
    std::size_t pool = kRoom;
    Ledger ledger([&] { return pool; }, [] { return 0; });
    ledger.set_terms({.room_bytes = kRoom, .paced_bytes = kRoom, .floor_bytes = kRoom / 6});
    WaitingLine line(ledger, kUsualPatience);
    Crowd crowd(line, 1, {.bytes = kRoom / 2});
    crowd.waiters.front().turn = arch::Time(kLongestTurn);
    WaitingLine::Evidence evidence;
    for (const std::size_t bytes : free) {
      pool = bytes;
      evidence.starts = ++evidence.sweeps;
      line.serve(evidence);
    }
    evidence.now += kLongestTurn;
    line.serve(evidence);
    EXPECT_EQ(crowd.ended_with(WaitEnd::fits), 1U) << free.size() << " cycles";
  }
}

// A thread that has been promised memory holds up no cycle until it wakes. Meanwhile the cycles of
// a small heap can come by the hundred, and of course they free nothing.
TEST(WaitingLine, DoesNotTakeTheHeapForFullBecauseThreadsAreSlowToWake) {
  constexpr std::size_t kRoom = 32 * kRegionBytes;
  for (const Ledger::Request request :
       {Ledger::Request{.bytes = 10'000}, Ledger::Request{.bytes = kRoom / 4},
        Ledger::Request{.bytes = kRoom / 4, .least_bytes = kRoom / 4}}) {
    SCOPED_TRACE(testing::Message() << request.bytes << " bytes, at least " << request.least_bytes);
    Ledger ledger([] { return kRoom; }, [] { return 0; });
    ledger.set_terms({.room_bytes = kRoom, .paced_bytes = kRoom / 3, .floor_bytes = kRoom / 6});
    WaitingLine line(ledger, kUsualPatience);
    Crowd crowd(line, 64, request);
    WaitingLine::Evidence evidence;
    const auto collect_for = [&](arch::Duration time) {
      for (const arch::Time end = evidence.now + time; evidence.now < end;) {
        evidence.now += std::chrono::milliseconds(1);
        evidence.starts = ++evidence.sweeps;
        line.serve(evidence);
      }
    };
    for (int round = 0; round < 3; ++round) {
      for (Account& account : crowd.accounts) ledger.settle(account);
      collect_for(kUsualPatience / 2);
    }
    EXPECT_GE(crowd.ended_with(WaitEnd::fits), 6U);  // two or more fit in each round
    EXPECT_EQ(crowd.ended_with(WaitEnd::full), 0U);
    collect_for(kUsualPatience);  // they may never wake
    EXPECT_NE(crowd.ended_with(WaitEnd::full), 0U);
  }
}

TEST(WaitingLine, LetsThroughAThreadThatFitsHoweverManyAheadOfItDoNot) {
  constexpr std::size_t kPool = 4 * kRegionBytes;
  Ledger ledger([] { return kPool; }, [] { return 0; });
  WaitingLine line(ledger, kUsualPatience);
  std::vector<Account> sleepers(2);
  for (Account& account : sleepers) ASSERT_TRUE(ledger.try_promise(account, {.bytes = 1000}));
  const Crowd too_large(line, 99, {.bytes = kPool});
  const Crowd fitting(line, 1, {.bytes = 1000, .least_bytes = 1000});
  line.let_one_through(1, {});
  EXPECT_EQ(line.let_one_through(1, arch::Time(std::chrono::milliseconds(1))),
            &fitting.waiters.front());
}

// Memory is plentiful, but each small Scope that ends is followed at once by another.
TEST(WaitingLine, ALargeScopeGetsItsPromiseBesideManySmallOnes) {
  constexpr std::size_t kRoom = 32 * kRegionBytes;
  for (const std::size_t small_bytes : {kRegionBytes / 25, kRegionBytes, 3 * kRegionBytes}) {
    Ledger ledger([] { return kRoom; }, [] { return 0; });
    ledger.set_terms({.room_bytes = kRoom, .paced_bytes = kRoom / 3, .floor_bytes = kRoom / 6});
    WaitingLine line(ledger, kUsualPatience);
    std::vector<Account> small(30);
    Account large;
    Waiter waiter(large, {.bytes = kRoom / 2}, WaitCause::memory);
    line.join(waiter, {});
    for (std::uint32_t cycle = 1; !waiter.end; ++cycle) {
      for (Account& account : small) {
        ledger.settle(account);
        ledger.try_promise(account, {.bytes = small_bytes});
      }
      line.serve({.now = {}, .starts = cycle, .sweeps = cycle});
    }
    EXPECT_EQ(large.promised_bytes, kRoom / 2) << small_bytes;
  }
}

TEST(WaitingLine, ClearsSoftReferencesForARequestThatOnlySeemsToFit) {
  Ledger ledger([] { return 1000; }, [] { return 0; });
  WaitingLine line(ledger, kUsualPatience);
  Account account;
  Waiter waiter(account, {.bytes = 100, .least_bytes = 100}, WaitCause::allocation);
  int cycles_since_clearing = 0;
  for (std::uint32_t cycle = 0; waiter.end != WaitEnd::full; ++cycle) {
    ASSERT_LT(cycle, 10U);
    waiter.needs_cycle = true;
    line.join(waiter, {.now = {}, .starts = cycle, .sweeps = cycle});
    const auto verdicts = line.serve({.now = {}, .starts = cycle + 1, .sweeps = cycle + 1});
    ASSERT_EQ(verdicts.released, &waiter);
    if (verdicts.wants_soft_memory || cycles_since_clearing != 0) ++cycles_since_clearing;
    ledger.settle(account);
  }
  EXPECT_EQ(cycles_since_clearing, 3);
}

}  // namespace tandem::detail::waiting_line_test
