// What a real heap promises when memory is short: reserves, the ends of waits, and their names.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <latch>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test::guarantee_test {

namespace arch = detail::arch;
using detail::WaitCause;
using detail::WaitEnd;

const detail::Counters& counters() { return detail::Runtime::current().parts.counters; }

template <std::size_t Bytes>
struct Fixed {
  ~Fixed() { bytes[0] = 1; }
  std::array<char, Bytes> bytes;
};

// Inside a Scope. Takes all that any kind of request could use.
void take_everything() {
  while (try_make_array<char>(16 * kKiB) != nullptr) {
  }
  while (try_make<std::array<char, 100>>() != nullptr) {
  }
}

using Reserve = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, Reserve, every_mode(), mode_name);

TEST_P(Reserve, HoldsThoughThreadsThatNeverWaitTakeAllTheyCan) {
  const Heap heap(options(16 * kMiB));
  const Scope scope(reserve(2 * kMiB));
  const auto let_another_thread_take_everything = [] {
    std::thread([] {
      const Scope greedy(no_wait);
      take_everything();
    }).join();
  };
  for (int round = 0; round < 8; ++round) {
    let_another_thread_take_everything();
    const std::uint64_t failures = heap.stats().allocation_failures;
    for (int i = 0; i < 2000; ++i) make<Node>();
    for (int i = 0; i < 100; ++i) make<Fixed<200>>();
    make_array<char>(20 * kKiB);
    if (round == 7) make_array<char>(600 * kKiB);
    EXPECT_EQ(heap.stats().allocation_failures, failures);
  }
  EXPECT_LE(heap.stats().committed_bytes, 16 * kMiB);
}

TEST_P(Reserve, WaitsForATableThatWasJustDropped) {
  const Heap heap(options(20 * kMiB));
  Root<Array<char>> table;
  for (int reload = 0; reload < 4; ++reload) {
    const Scope scope(reserve(6 * kMiB));
    table = make_array_for_overwrite<char>(6 * kMiB);
  }
  EXPECT_EQ(heap.stats().allocation_failures, 0U);
}

TEST_P(Reserve, ThrowsIfNoCycleCanMakeTheRoomAndLeavesNothingBehind) {
  Heap heap(options(8 * kMiB));
  const Root<Array<char>> kept = in_scope([] { return Root(make_array<char>(4 * kMiB)); });
  for (const std::size_t bytes : {5 * kMiB, 9 * kMiB, SIZE_MAX}) {
    EXPECT_TRUE(throws<std::bad_alloc>("wanted_bytes=" + std::to_string(bytes),
                                       [&] { const Scope scope(reserve(bytes)); }));
  }
  EXPECT_EQ(heap.stats().allocation_failures, 3U);
  heap.collect();  // it would throw inside a Scope
  for (int i = 0; i < 20; ++i) const Scope scope(reserve(kMiB));
}

TEST_P(Reserve, IsUsedUpBeforeWhatOtherScopesCountOn) {
  const Heap heap(options(32 * kMiB));
  const detail::RegionPool& pool = detail::Runtime::current().parts.pool;
  const Scope scope(reserve(6 * kMiB));
  const std::size_t before = pool.available_bytes(detail::Taker::mutator);
  for (std::size_t bytes = 0; bytes < 6 * kMiB; bytes += kKiB) make<std::array<char, kKiB>>();
  EXPECT_GT(pool.available_bytes(detail::Taker::mutator) + (2 * kMiB), before);
  EXPECT_EQ(detail::this_thread.mutator->account.scope_bytes, 0U);  // so it is in no forecast
}

TEST_P(Reserve, CoversHandles) {
  const Heap heap(options(16 * kMiB));
  std::vector<Root<Node>> roots;
  const Scope scope(reserve(2 * kMiB));
  Node* node = make<Node>();
  std::thread([] { in_scope(take_everything); }).join();
  while (roots.size() < kMiB / sizeof(void*)) roots.emplace_back(node);
  EXPECT_LE(heap.stats().committed_bytes, 16 * kMiB);
}

using Waits = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, Waits, every_plan(), mode_name);

TEST_P(Waits, ANestedReserveNeverWaits) {
  const Heap heap(options(8 * kMiB));
  const Scope outer(reserve(kMiB));
  std::thread([] { in_scope(take_everything); }).join();
  {
    const Scope covered(reserve(100 * kKiB));
    make_array<char>(100 * kKiB);
  }
  EXPECT_THROW(const Scope larger(reserve(4 * kMiB)), std::bad_alloc);
  EXPECT_NE(try_make_array<char>(300 * kKiB), nullptr);
  EXPECT_EQ(heap.stats().admission_waits, 0U);
}

TEST_P(Waits, AReserveWaitsDirectlyInsideALongScope) {
  Heap heap(options(16 * kMiB));
  const LongScope outer;
  Node* node = make<Node>(7U);
  detail::Runtime::current().heed_pacer(false);
  std::thread([] { in_scope(take_everything); }).join();
  const std::jthread starter([] {
    wait_until([] { return counters().wait_causes.of(WaitCause::reserve) != 0; });
    detail::Runtime::current().heed_pacer(true);
  });
  {
    const Scope scope(reserve(4 * kMiB));
    make_array<char>(4 * kMiB);
  }
  EXPECT_EQ(node->value, 7U);
  EXPECT_EQ(detail::this_thread.mutator->account.pass_bytes, 0U);  // so its next Scope must ask
}

TEST_P(Waits, ALargeAllocationInALongScopeLeavesTheFloor) {
  const Heap heap(options(16 * kMiB));
  detail::Runtime::current().heed_pacer(false);
  const LongScope scope;
  std::thread([] { in_scope([] { make_array<char>(10 * kMiB); }); }).join();
  const std::jthread starter([] {
    wait_until([] { return counters().wait_causes.of(WaitCause::allocation) != 0; });
    detail::Runtime::current().heed_pacer(true);
  });
  make_array<char>(4 * kMiB);  // the pool has this much, and no more
  EXPECT_EQ(counters().wait_ends.of(WaitEnd::fits), heap.stats().admission_waits);
}

TEST_P(Waits, SoftReferencesGoBeforeAReserveOrALongScopeFails) {
  Heap heap(options(16 * kMiB));
  for (const bool is_long : {false, true}) {
    // They are many, because a stale word on the stack may keep one.
    std::vector<Soft<Array<char>>> cache(6 * kMiB / (16 * kKiB));
    for (auto& soft : cache) in_scope([&] { soft = make_array<char>(16 * kKiB); });
    heap.collect();
    EXPECT_GT(heap.stats().live_bytes, 6 * kMiB);
    if (is_long) {
      const LongScope scope;
      make_array<char>(10 * kMiB);
    } else {
      const Scope scope(reserve(9 * kMiB));
    }
    heap.compact();
  }
  EXPECT_EQ(heap.stats().allocation_failures, 0U);
}

// With this patience, only evidence of the lock can end the wait. The pager counts CPU time as it
// stays awake after a pass, so no load on the machine can make that less.
TEST_P(Waits, AThreadThatHoldsALockWhichAScopeNeedsGetsThroughWhileThePagerStaysAwake) {
  constexpr std::size_t kPasses = 8;
  Options patient = options(8 * kMiB);
  patient.max_admission_wait = std::chrono::hours(24);
  const Heap heap(patient);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::latch is_in_scope(1);
  std::thread sleeper([&] {
    const Scope scope;
    is_in_scope.count_down();
    const std::lock_guard needed(mutex);
  });
  is_in_scope.wait();
  in_scope(take_everything);
  in_scope([] {});
  EXPECT_EQ(counters().wait_ends.of(WaitEnd::lock), 1U);

  const arch::Duration all_before = arch::cpu_time(CLOCK_PROCESS_CPUTIME_ID);
  const arch::Duration own_before = arch::thread_cpu_time();
  while (counters().wait_ends.of(WaitEnd::lock) <= kPasses) in_scope(take_everything);
  const arch::Duration own = arch::thread_cpu_time() - own_before;
  const arch::Duration all = arch::cpu_time(CLOCK_PROCESS_CPUTIME_ID) - all_before;
  EXPECT_GE(all - own, kPasses * std::chrono::microseconds(400));
  lock.unlock();
  sleeper.join();
}

TEST_P(Waits, ByDefaultAWaitOutlastsFiftyMillisecondsAndEndsWithTheCollectorsProgress) {
  Options defaults = options(8 * kMiB);
  defaults.max_admission_wait = Options{}.max_admission_wait;
  Heap heap(defaults);
  const SteeredThread collector = steer_collection(heap);
  in_scope(take_everything);
  in_scope([] {});
  EXPECT_EQ(counters().wait_ends.of(WaitEnd::stall), 1U);
  EXPECT_TRUE(contains(heap.prometheus_text(), "tandem_admission_ends_total{end=\"stall\"} 1\n"));
}

TEST_P(Waits, ManyThreadsAndSizesSlowDownAndNeverFail) {
  constexpr std::size_t kCap = 20 * kMiB;
  const Heap heap(options(kCap));
  const Root<Array<char>> live = in_scope([] { return Root(make_array<char>(kCap / 5 * 2)); });
  std::vector<std::jthread> threads(64);
  // Nothing foretells a thread's first Scope, and all of these together would not fit in the floor.
  // So they come one at a time.
  std::mutex first_scope;
  std::latch all_are_known(std::ssize(threads));
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&, index] {
      Root<Array<char>> kept;  // so that the end of the Scope frees nothing
      const auto serve = [&] {
        const Scope scope;
        for (int part = 0; part < 8; ++part) kept = try_make_array<char>((1 + (index % 8)) * 1500);
        static_cast<void>(try_make<Fixed<500>>());
        std::this_thread::yield();
      };
      {
        const std::lock_guard alone(first_scope);
        serve();
      }
      all_are_known.arrive_and_wait();
      for (int request = 0; request < 20; ++request) serve();
      EXPECT_LE(heap.stats().committed_bytes, std::size_t{kCap});
    });
  }
  threads.clear();
  EXPECT_EQ(heap.stats().allocation_failures, 0U);
}

// All ask before any allocates. Each that gets in then sleeps with a region to itself, as it may in
// a page fault: first for its array's head, and then for the body.
TEST_P(Waits, ACrowdThatSleepsWithARegionEachLeavesRoomForEveryScope) {
  constexpr std::ptrdiff_t kThreads = 64;
  Options patient = options(8 * kMiB);
  patient.max_admission_wait = std::chrono::hours(24);
  Heap heap(patient);
  std::mutex first_scope;
  std::latch all_are_known(kThreads);
  std::latch may_ask(1);
  std::latch may_allocate(1);
  std::atomic<std::ptrdiff_t> admitted = 0;
  std::atomic<std::ptrdiff_t> finished = 0;
  const auto allocate = [] { static_cast<void>(try_make_array<char>(10 * kKiB)); };
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      {
        const std::lock_guard alone(first_scope);
        in_scope(allocate);
      }
      all_are_known.count_down();
      may_ask.wait();
      const Scope scope;
      ++admitted;
      may_allocate.wait();
      allocate();
      ++finished;
    });
  }
  all_are_known.wait();
  {
    // With no cycle for the sleepers to hold up, nobody is let through for their sake.
    const OnlyRequestedCycles no_cycles(heap);
    const std::uint64_t earlier_waits = heap.stats().admission_waits;
    may_ask.count_down();
    wait_until([&] {
      return std::cmp_greater_equal(heap.stats().admission_waits - earlier_waits,
                                    kThreads - admitted);
    });
    std::deque<detail::Breakpoint> sleeps;
    while (std::ssize(sleeps) < kThreads) sleeps.emplace_back(Point::carving_region);
    may_allocate.count_down();
    const auto sleepers = [&] {
      return std::ranges::count_if(sleeps, &detail::Breakpoint::was_hit);
    };
    const auto are_all_asleep = [&] { return sleepers() + finished >= admitted; };
    wait_until(are_all_asleep);
    // Breakpoints take threads in order, so each thread that wakes is caught again by a later one.
    for (std::ptrdiff_t left = sleepers(); left != 0; --left) sleeps.pop_front();
    wait_until(are_all_asleep);
  }
  threads.clear();
  EXPECT_EQ(counters().wait_ends.of(WaitEnd::full), 0U);
  EXPECT_EQ(heap.stats().allocation_failures, 0U);
}

TEST_P(Waits, DeadExternalsMakeTheirThreadWait) {
  struct Holder {
    External payload{kMiB};
  };
  Heap heap(options(8 * kMiB));
  SteeredThread collector = steer_collection(heap);
  std::thread maker([&] {
    for (int i = 0; i < 200; ++i) {
      in_scope([] { make<Holder>(); });
      EXPECT_LE(heap.stats().external_bytes, 33 * kMiB);
    }
  });
  wait_until([] { return counters().wait_causes.of(WaitCause::external) != 0; });
  collector.finish();
  maker.join();
}

TEST_P(Waits, TheEndOfTheHeapEndsThem) {
  std::optional<Heap> heap(options(8 * kMiB));
  detail::Runtime::current().heed_pacer(false);
  std::thread waiter([] {
    in_scope(take_everything);
    try {
      const Scope scope;
    } catch (const std::logic_error& error) {
      EXPECT_TRUE(contains(error.what(), "no Heap"));
    }
  });
  wait_until([&] { return heap->stats().admission_waits != 0; });
  heap.reset();
  waiter.join();
}

using Signs = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, Signs, every_plan(), mode_name);

TEST_P(Signs, AFailureIsCountedAndGivesItsTerms) {
  const Heap heap(options(8 * kMiB));
  const Scope scope;
  EXPECT_EQ(try_make_array<char>(9 * kMiB), nullptr);
  make_array<char>(5 * kMiB);
  EXPECT_TRUE(throws<std::bad_alloc>("wanted_bytes=5242880", [] { make_array<char>(5 * kMiB); }));
  EXPECT_TRUE(throws<std::bad_alloc>("max_heap_bytes=8388608", [] { make_array<char>(5 * kMiB); }));
  EXPECT_EQ(heap.stats().allocation_failures, 3U);
}

TEST_P(Signs, TheLogAndTheMetricsNameTheCauseOfEachCycleAndWait) {
  Reports lines;
  Options logged = options(8 * kMiB);
  logged.cycle_log = [&](std::string_view line) { lines.add(line); };
  Heap heap(logged);
  heap.collect();
  EXPECT_TRUE(contains(lines.take(), " cause=call sustainable_bytes_per_second="));
  EXPECT_GT(heap.stats().sustainable_bytes_per_second, 0U);
  in_scope(take_everything);
  in_scope([] {});
  while (lines.take().find(" failure_waits=1") == std::string::npos) {
  }
  const std::string metrics = heap.prometheus_text();
  EXPECT_TRUE(contains(metrics, "tandem_cycle_causes_total{cause=\"call\"} 1\n"));
  EXPECT_TRUE(contains(metrics, "tandem_admission_causes_total{cause=\"failure\"} 1\n"));
  EXPECT_TRUE(contains(metrics, "tandem_admission_ends_total{end=\"fits\"} 1\n"));
  EXPECT_TRUE(contains(metrics, "\ntandem_headroom_ratio "));
}

TEST_P(Signs, ACacheIsToldWhatToShedAndMayOpenScopesToDoIt) {
  std::vector<Root<Array<char>>> cache;
  std::atomic<std::size_t> excess{0};
  std::atomic<bool> is_filled{false};
  Options watched = options(16 * kMiB);
  watched.on_pressure = [&](std::size_t bytes) {
    if (!is_filled.exchange(false)) return;
    in_scope([&] { cache.clear(); });
    excess = bytes;
    throw std::runtime_error("shed");
  };
  Heap heap(watched);
  const std::size_t cached = detail::Runtime::current().parts.pool.capacity_bytes() / 4 * 3;
  cache.resize(cached / (16 * kKiB));
  for (auto& entry : cache) in_scope([&] { entry = make_array<char>(16 * kKiB); });
  is_filled = true;
  while (excess == 0) heap.collect();
  EXPECT_TRUE(contains(reports.take(), "the on_pressure function threw: shed"));
  // The figure may be from any cycle since the cache passed the mark. None asks for all of it.
  EXPECT_LT(excess, cached / 3 * 2);
}

}  // namespace tandem::test::guarantee_test
