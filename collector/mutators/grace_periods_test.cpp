// Whom a grace period waits for, and when it interrupts the running threads. stamps.pml has the
// races that no test can steer.

#include "collector/mutators/grace_periods.h"

#include <chrono>
#include <optional>

#include "collector/mutators/mutator.h"
#include "collector/mutators/rcu.h"
#include "collector/testing/crowd.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;

class GracePeriod : public HeapFixture {
 protected:
  void SetUp() override {
    if (!detail::rcu::fence_all_threads()) GTEST_SKIP() << "there is no membarrier";
  }

  static void wait_until_awaited() {
    wait_until([] { return detail::this_thread.mutator->scope_stamp.is_awaited(); });
  }
};
INSTANTIATE_TEST_SUITE_P(On, GracePeriod, ::testing::Values(Mode::generational), mode_name);

// The thread has been idle for whole cycles when it opens the first Scope.
TEST_P(GracePeriod, WaitsForAnOlderScopeAndNotForANewerOne) {
  SteeredThread collector = steer_collection(heap);
  std::optional<Scope> scope(std::in_place);
  collector.head_for(Point::new_objects_live);
  wait_until_awaited();
  EXPECT_FALSE(collector.has_arrived());
  scope.emplace();
  wait_until([&] { return collector.has_arrived(); });
}

TEST_P(GracePeriod, WaitsForAScopeThatOpensJustBeforeItsFence) {
  SteeredThread collector = steer_collection(heap);
  in_scope([] {});
  collector.run_to(Point::fencing_threads);
  // The thread stands where it has opened its stamp, and has read the sequence of a moment ago.
  detail::ScopeStamp& stamp = detail::this_thread.mutator->scope_stamp;
  stamp.open();
  collector.head_for(Point::new_objects_live);
  wait_until([&] { return stamp.is_awaited() || collector.has_arrived(); });
  EXPECT_FALSE(collector.has_arrived());
  stamp.close();
}

TEST_P(GracePeriod, InterruptsThreadsOnceForAllThatHaveGoneIdle) {
  SteeredThread collector = steer_collection(heap);
  const Crowd crowd(5, {});
  EXPECT_EQ(collector.run_to_first_of({Point::fencing_threads, Point::new_objects_live}),
            Point::fencing_threads);
  EXPECT_EQ(collector.run_to_first_of({Point::fencing_threads, Point::cycle_over}),
            Point::cycle_over);
}

TEST_P(GracePeriod, InterruptsNobodyForAThreadThatAnswers) {
  SteeredThread collector = steer_collection(heap);
  const Scope scope;
  const detail::Breakpoint fence(Point::fencing_threads);
  collector.head_for(Point::new_objects_live);
  wait_until_awaited();
  // As if it had left and entered again between two of the collector's looks.
  detail::grace_periods.answer(detail::this_thread.mutator->scope_stamp);
  wait_until([&] { return collector.has_arrived() || fence.was_hit(); });
  EXPECT_FALSE(fence.was_hit());
}

// The test listens in the parked collector's place, with no time limit to hide a missing ring.
TEST_P(GracePeriod, IsWokenByTheEndOfTheScopeThatItAwaits) {
  const SteeredThread collector = steer_collection(heap);
  detail::Doorbell& bell = detail::grace_periods.bell();
  bell.wait(0s);
  in_scope([] { detail::this_thread.mutator->scope_stamp.set_awaited(true); });
  bell.wait();
  detail::this_thread.mutator->scope_stamp.set_awaited(false);
}

TEST_P(GracePeriod, LosesLittleByAMissedWakeUpHoweverLongItHasWaited) {
  for (detail::arch::Duration waited = 2us; waited < 24h; waited *= 2) {
    EXPECT_GE(detail::GracePeriods::sleep_limit(waited), 1ms);
    EXPECT_LE(detail::GracePeriods::sleep_limit(waited), 10ms);
  }
}

TEST_P(GracePeriod, WaitsForTheHostsReadersOnlyAtTheEndOfATrace) {
  in_scope([] {});
  SteeredThread collector = steer_collection(heap);
  detail::rcu::read_lock();
  collector.run_to(Point::weak_cleared);
  collector.head_for(Point::trace_over);
  wait_until([&] {
    return collector.has_arrived() ||
           detail::grace_periods.waiting_since() < detail::arch::Clock::now() - 10ms;
  });
  EXPECT_FALSE(collector.has_arrived());
  detail::rcu::read_unlock();
}

TEST_P(GracePeriod, DoesNotWaitForTheHostsReadersInACrowd) {
  in_scope([] {});
  const Crowd crowd(detail::GracePeriods::kCrowd, {});
  SteeredThread collector = steer_collection(heap);
  detail::rcu::read_lock();
  EXPECT_EQ(collector.run_to_first_of({Point::cycle_over}), Point::cycle_over);
  detail::rcu::read_unlock();
}

}  // namespace
}  // namespace tandem::test
