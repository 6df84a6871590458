// Young cycles within a full trace, on a real Heap.

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <thread>

#include "collector/pacing/cycle_signals.h"
#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/hiding_place.h"
#include "collector/testing/scattered_table.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test::nested_cycles_test {

using detail::Runtime;

// The parameter is the number of workers.
class NestedCycles : public ::testing::TestWithParam<std::size_t> {
 protected:
  static constexpr std::size_t kOldNodes = 20'000;

  // Full cycles nest only once a young cycle that the pacer asked for has paid.
  NestedCycles() {
    Runtime::current().heed_pacer(false);
    in_scope([&] {
      for (std::size_t i = 0; i < kOldNodes; ++i) old->set(i, make<Node>(i, make<Node>(i)));
    });
    heap.collect();
    Runtime::current().heed_pacer(true);
    // A full cycle that comes first takes the request away.
    wait_until([&, before = heap.stats().young_cycles] {
      ask_for_young_cycle();
      return heap.stats().young_cycles != before;
    });
    Runtime::current().heed_pacer(false);
    heap.collect();
  }

  static void ask_for_young_cycle() {
    detail::cycle_signals.request_young(detail::CycleCause::nursery);
  }
  static std::size_t nested_cycles() {
    return Runtime::current().parts.counters.nested_cycles.get();
  }
  // With nearly all of `old` still to be marked.
  SteeredThread begin_full_cycle() {
    return {Point::roots_read, [this] { heap.collect(); }};
  }

  // Reuses whatever has been freed by mistake.
  void expect_old_nodes_after_more_cycles() {
    make_list(2 * kMiB / kNodeBytes);
    heap.compact();
    const Scope scope;
    for (std::size_t i = 100; i < kOldNodes; ++i) ASSERT_EQ(old->get(i)->next->value, i);
  }

  std::atomic<int> deaths{0};
  Heap heap{{.max_heap_bytes = 64 * kMiB, .workers = GetParam()}};
  Root<Nodes> old = make_rooted_array<Member<Node>>(kOldNodes);
};
INSTANTIATE_TEST_SUITE_P(Workers, NestedCycles, ::testing::Values(1U, 3U));

TEST_P(NestedCycles, FreeGarbageBeforeTheFullTraceIsOver) {
  const detail::RegionPool& pool = Runtime::current().parts.pool;
  SteeredThread collector = begin_full_cycle();
  const std::size_t before = pool.used_bytes();
  make_list(6 * kMiB / kNodeBytes);
  ASSERT_GE(pool.used_bytes(), before + (5 * kMiB));
  ask_for_young_cycle();
  collector.run_to(Point::trace_ending);
  EXPECT_EQ(nested_cycles(), 1U);
  EXPECT_LE(pool.used_bytes(), before + kMiB);
  collector.finish();
  expect_old_nodes_after_more_cycles();
}

// The full trace meets young objects in a table, and pauses before it is done with that. They die
// in the pause, so it must not have deferred them.
TEST_P(NestedCycles, FreeNothingThatTheFullTraceHasDeferred) {
  // Its `visit` runs on the collector's thread, in the midst of the table.
  struct Trap {
    void visit(Visitor& /*visitor*/) const { (*spring)(); }
    const std::function<void()>* spring;
  };
  constexpr std::size_t kYoung = 64;
  std::atomic<bool> is_set = false;
  const Root<Array<Member<void>>> table = make_rooted_array<Member<void>>(8192);
  const std::function<void()> spring = [&] {
    if (!is_set.exchange(false)) return;
    std::thread([&] {
      const Scope scope;
      for (std::size_t i = 0; i < kYoung; ++i) table->set(i, nullptr);
    }).join();
    ask_for_young_cycle();
  };
  in_scope([&] { table->set(1024, make<Trap>(&spring)); });
  old = nullptr;
  heap.collect();
  const std::uint64_t live_bytes = heap.stats().live_bytes;

  SteeredThread collector = begin_full_cycle();
  for (std::size_t i = 0; i < kYoung; ++i) {
    // Neighbours in the table lie in different regions.
    in_scope([&] { table->set(i * 9 % kYoung, make<Node>(i)); });
    make_list(detail::kRegionBytes / 4 / kNodeBytes);
  }
  is_set = true;
  const std::size_t before = nested_cycles();
  collector.finish();
  EXPECT_GT(nested_cycles(), before);
  EXPECT_EQ(heap.stats().live_bytes, live_bytes);
}

TEST_P(NestedCycles, BeginPromptlyWhileTheFullTraceHasManyDeferredObjects) {
  constexpr std::size_t kEntries = 200'000;
  constexpr std::size_t kVisitsBeforeAsking = kEntries / 10;
  struct Counted {
    void visit(Visitor& /*visitor*/) const {
      if (++*visits != kVisitsBeforeAsking) return;
      ask_for_young_cycle();
      *visits = kVisitsBeforeAsking;  // the other workers may have gone far before the request
    }
    std::atomic<std::size_t>* visits;
    std::array<std::size_t, 4> padding{};
  };
  std::atomic<std::size_t> visits = kEntries;
  const auto table = make_scattered_table<Member<Counted>>(
      kEntries, [&](std::size_t) { return make<Counted>(&visits); });
  SteeredThread collector = begin_full_cycle();
  visits = 0;
  collector.run_to(Point::nursery_unmarked);
  EXPECT_LT(visits, kEntries / 2);
}

TEST_P(NestedCycles, KeepWhatIsHiddenAnywhereAtAnyStep) {
  SteeredThread collector = begin_full_cycle();
  std::deque<HidingPlace> places;
  const auto hide_some = [&] {
    for (const Route route : kRoutes) {
      HidingPlace& place = places.emplace_back(route);
      in_scope([&] { place.put(make<Node>(7U, make<Node>(8U))); });
    }
  };
  for (int cycle = 0; cycle < 3; ++cycle) {
    hide_some();
    make_list(4 * kMiB / kNodeBytes);  // so that the cycle pays
    ask_for_young_cycle();
    collector.run_to(Point::nursery_unmarked);
    hide_some();
    collector.run_to(Point::nursery_marked);
  }
  hide_some();
  collector.finish();
  EXPECT_GE(nested_cycles(), 3U);
  expect_old_nodes_after_more_cycles();
  const Scope scope;
  for (HidingPlace& place : places) EXPECT_EQ(place.get()->next->value, 8U);
}

TEST_P(NestedCycles, PassOnTheOldObjectsThatMutatorsRecord) {
  in_scope([&] { old->get(0)->next->mortal = make<Mortal>(deaths); });
  SteeredThread collector = begin_full_cycle();
  ask_for_young_cycle();
  const Root<Node> young = make_rooted<Node>();
  in_scope([&] {
    young->next = old->get(0)->next.get();
    old->get(0)->next = nullptr;
  });
  collector.run_to(Point::nursery_unmarked);
  in_scope([&] {
    young->next->next = old->get(1)->next.get();
    old->get(1)->next = nullptr;
  });
  collector.finish();
  heap.drain_finalizers();
  EXPECT_EQ(deaths, 0);
  expect_old_nodes_after_more_cycles();
  EXPECT_EQ(in_scope([&] { return young->next->next->value; }), 1U);
}

TEST_P(NestedCycles, KeepTheTargetsOfWeakReferences) {
  SteeredThread collector = begin_full_cycle();
  const Weak<Node> weak = in_scope([] { return Weak<Node>(make<Node>(5U)); });
  ask_for_young_cycle();
  collector.run_to(Point::trace_ending);
  ASSERT_EQ(nested_cycles(), 1U);
  make_list(kMiB / kNodeBytes);
  EXPECT_EQ(in_scope([&] { return weak.lock()->value; }), 5U);
  collector.finish();
  heap.collect();
  EXPECT_EQ(in_scope([&] { return weak.lock(); }), nullptr);
}

TEST_P(NestedCycles, FreeNothingIfTheLogHasLostASlot) {
  const Root<Nodes> flooded = make_rooted_array<Member<Node>>(200'000);
  SteeredThread collector = begin_full_cycle();
  in_scope([&] {
    Node* filler = make<Node>();
    for (std::size_t i = 0; i < flooded->size(); ++i) flooded->set(i, filler);
    for (std::size_t i = 0; i < 100; ++i) old->get(i)->next = make<Node>(i, make<Node>(i));
  });
  collector.run_to(Point::nursery_unmarked);
  collector.finish();
  EXPECT_EQ(nested_cycles(), 0U);
  expect_old_nodes_after_more_cycles();
  const Scope scope;
  for (std::size_t i = 0; i < 100; ++i) EXPECT_EQ(old->get(i)->next->next->value, i);
}

// With all those slots remembered, each nested cycle is as much work as a good part of the trace.
TEST_P(NestedCycles, DoNotStarveTheFullTrace) {
  SteeredThread collector = begin_full_cycle();
  in_scope([&] {
    for (std::size_t i = 0; i < kOldNodes / 2; ++i) old->get(i)->next->next = make<Node>(i);
  });
  do {
    make_list(4 * kMiB / kNodeBytes);  // so that the cycle pays
    ask_for_young_cycle();
  } while (collector.run_to_first_of({Point::nursery_marked, Point::trace_ending}) ==
           Point::nursery_marked);
  EXPECT_GE(nested_cycles(), 1U);
  EXPECT_LE(nested_cycles(), 4U);
}

TEST_P(NestedCycles, KeepWhatOnlyALongScopeHolds) {
  SteeredThread collector = begin_full_cycle();
  const LongScope scope;
  const Node* held = make<Node>(3U, make<Node>(4U));
  {
    const Unscoped outside;
    ask_for_young_cycle();
    collector.run_to(Point::trace_ending);
  }
  ASSERT_EQ(nested_cycles(), 1U);
  make_list(kMiB / kNodeBytes);
  EXPECT_EQ(held->next->value, 4U);
  const Unscoped outside;
  collector.finish();
}

}  // namespace tandem::test::nested_cycles_test
