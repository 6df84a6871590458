// Traces, steered against mutators that hide FromSpace objects from them.

#include <array>
#include <cstddef>
#include <thread>
#include <vector>

#include "collector/mutators/execution_stream.h"
#include "collector/mutators/phase.h"
#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/hiding_place.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test {
namespace {

using detail::Colour;
using detail::Phase;

class Trace : public HeapFixture {
 public:
  // A rooted Node, whose `next` is the only reference to a watched one.
  Root<Node> make_owner() {
    const Scope scope;
    return make<Node>(0U, make_watched_node(7));
  }
};
INSTANTIATE_TEST_SUITE_P(On, Trace, every_plan(), mode_name);

TEST_P(Trace, FreesAnObjectThatIsTakenAndNotStoredAgain) {
  const Root<Node> owner = make_owner();
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  in_scope([&] { owner->next = nullptr; });
  collector.finish();
  heap.drain_finalizers();
  EXPECT_EQ(deaths, 1);
}

TEST_P(Trace, FindsAFromSpaceObjectStoredBehindItByAnyRoute) {
  for (const Route route : kRoutes) {
    SCOPED_TRACE(static_cast<int>(route));
    const int dead_before = deaths_after_a_cycle();
    HidingPlace place(route);
    const Root<Node> owner = make_owner();
    SteeredThread collector = steer_collection(heap);
    collector.run_to(Point::roots_read);
    const auto stores_before = heap.stats().fromspace_stores;
    in_scope([&] {
      Node* hidden = owner->next.exchange(nullptr);
      collector.run_to(Point::trace_ending);
      place.put(hidden);
    });
    collector.finish();
    heap.drain_finalizers();
    ASSERT_EQ(deaths, dead_before);
    EXPECT_EQ(in_scope([&] { return place.get()->value; }), 7U);
    EXPECT_EQ(heap.stats().fromspace_stores, stores_before + 1);
  }
}

TEST_P(Trace, RecordsAnObjectOnceHoweverOftenItIsStored) {
  const Root<Node> owner = make_owner();
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  const auto before = heap.stats().fromspace_stores;
  in_scope([&] {
    for (int i = 0; i < 1000; ++i) owner->next = owner->next.get();
  });
  collector.finish();
  EXPECT_EQ(heap.stats().fromspace_stores, before + 1);
}

TEST_P(Trace, LosesNothingWhenAnExecutionStreamOverflows) {
  constexpr std::size_t kCount = 8 * detail::kExecutionStreamEntries;
  const Root<Nodes> shelf = make_rooted_array<Member<Node>>(kCount);
  in_scope([&] {
    for (std::size_t i = 0; i < kCount; ++i) shelf->set(i, make_watched_node(i));
  });
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  const auto before = heap.stats().fromspace_stores;
  steer_mutator(Point::execution_stream_full, [&] {
    std::vector<Node*> hidden(kCount);
    for (std::size_t i = 0; i < kCount; ++i) hidden[i] = shelf->exchange(i, nullptr);
    collector.run_to(Point::trace_ending);
    for (std::size_t i = 0; i < kCount; ++i) shelf->set(i, hidden[i]);
  }).finish();
  collector.finish();
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  EXPECT_EQ(heap.stats().fromspace_stores, before + kCount);
}

TEST_P(Trace, ReadsTheStreamOfAThreadThatHasExited) {
  const Root<Node> owner = make_owner();
  Root<Node> late;
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  std::thread([&] { in_scope([&] { late = owner->next.exchange(nullptr); }); }).join();
  collector.finish();
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  EXPECT_EQ(value_in(late), 7U);
}

TEST_P(Trace, WaitsForAThreadThatHasSetTheRecordedBitAndNotYetAppended) {
  const Root<Node> owner = make_owner();
  Root<Node> first;
  Root<Node> second;
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  SteeredThread recorder = steer_mutator(Point::store_recorded, [&] { first = owner->next.get(); });
  // This store finds the bit set, so it relies on an entry that does not exist yet.
  in_scope([&] { second = owner->next.exchange(nullptr); });
  collector.run_to(Point::trace_ending);
  collector.head_for(Point::trace_over);
  wait_until_a_grace_period_waits();
  EXPECT_FALSE(collector.has_arrived());
  recorder.finish();
  collector.finish();
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  EXPECT_EQ(value_in(second), 7U);
}

// More than the mark stack of the fixture's heap holds.
constexpr std::size_t kFanOut = 12'000;

std::size_t deferrals() { return detail::Runtime::current().parts.tracer.marker().deferrals(); }

TEST_P(Trace, RootsDoNotOverflowTheMarkStack) {
  std::vector<Root<Node>> roots(kFanOut);
  in_scope([&] {
    for (Root<Node>& root : roots) root = make<Node>(2U, make<Node>(1U));
  });
  heap.collect();
  const auto stores_before = heap.stats().fromspace_stores;
  heap.collect();
  EXPECT_EQ(heap.stats().live_bytes, 2 * kFanOut * kNodeBytes);
  EXPECT_EQ(heap.stats().fromspace_stores, stores_before);
  EXPECT_EQ(deferrals(), 0U);
}

TEST_P(Trace, WhatOverflowsTheMarkStackIsDeferredOnlyOnce) {
  struct Wide {
    void visit(Visitor& visitor) const { visitor(children); }
    std::array<Member<Node>, 3 * kFanOut> children;
  };
  const Root<Wide> wide = make_rooted<Wide>();
  in_scope([&] {
    for (Member<Node>& child : wide->children) child = make<Node>(1U);
  });
  SteeredThread collector = steer_collection(heap);
  const std::size_t before = deferrals();
  const auto stores_before = heap.stats().fromspace_stores;
  collector.run_to(Point::trace_over);
  EXPECT_GT(deferrals() - before, kFanOut);
  EXPECT_LE(deferrals() - before, 3 * kFanOut);
  EXPECT_EQ(heap.stats().fromspace_stores, stores_before);
}

TEST_P(Trace, LosesNothingWhenOneObjectOverflowsTheMarkStack) {
  struct Wide {
    void visit(Visitor& visitor) const { visitor(children); }
    std::array<Member<Node>, kFanOut> children;
  };
  const Root<Wide> wide = make_rooted<Wide>();
  in_scope([&] {
    for (Member<Node>& child : wide->children) child = make_watched_node(1);
  });
  EXPECT_EQ(deaths_after_a_cycle(), 0);
}

TEST_P(Trace, KeepsWhatIsMadeAtEachOfItsSteps) {
  std::vector<Root<Node>> lists;
  std::vector<Root<Node>> watched;
  SteeredThread collector = steer_collection(heap);
  for (const Point next : {Point::new_objects_live, Point::roots_read, Point::trace_ending,
                           Point::trace_over, Point::swept, Point::cycle_over}) {
    lists.push_back(make_list(500));
    in_scope([&] { watched.emplace_back(make_watched_node(1)); });
    collector.run_to(next);
  }
  collector.finish();
  const Root<Node> reuser = make_list(20'000);
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  for (const Root<Node>& list : lists) EXPECT_TRUE(is_list(list, 500));
}

TEST_P(Trace, SweepsAroundARegionThatAThreadIsCarving) {
  const Root<Node> old = make_list(100);
  Root<Node> young;
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::trace_over);
  SteeredThread carver = steer_mutator(Point::carving_region, [&] { young = make_list(100); });
  const Root<Node> beside = make_list(100);
  collector.run_to(Point::swept);
  carver.finish();
  collector.finish();
  heap.compact();
  EXPECT_TRUE(is_list(old, 100));
  EXPECT_TRUE(is_list(young, 100));
  EXPECT_TRUE(is_list(beside, 100));
}

TEST(ExecutionStream, RefusesEntriesWhileFullAndKeepsTheirOrder) {
  detail::BasicExecutionStream<4> stream;
  std::array<std::size_t, 5> objects{};
  const auto object = [&](std::size_t i) {
    return reinterpret_cast<detail::Object*>(&objects.at(i));
  };
  for (int lap = 0; lap < 3; ++lap) {
    for (std::size_t i = 0; i < 4; ++i) EXPECT_TRUE(stream.try_append(object(i)));
    EXPECT_FALSE(stream.try_append(object(4)));
    std::size_t next = 0;
    EXPECT_EQ(stream.drain([&](detail::Object* entry) { EXPECT_EQ(entry, object(next++)); }), 4U);
  }
}

TEST(TracePhase, RecordsBeforeObjectsCountAsLiveAndStartsAnEraWithEachColour) {
  struct Expected {
    Phase::Step step;
    bool records;
    Colour colour;
    bool starts_era;
  };
  Phase phase = Phase().then(Phase::Step::idle);
  for (const Expected& expected :
       {Expected{Phase::Step::recording, true, Colour::from_space, false},
        Expected{Phase::Step::tracing, true, Colour::live, true},
        Expected{Phase::Step::sweeping, false, Colour::live, false},
        Expected{Phase::Step::idle, false, Colour::from_space, true},
        Expected{Phase::Step::closed, false, Colour::from_space, true}}) {
    SCOPED_TRACE(static_cast<int>(expected.step));
    const Phase next = phase.then(expected.step);
    EXPECT_EQ(next.records(), expected.records);
    EXPECT_TRUE(next.colour() == expected.colour);
    EXPECT_EQ(next.era() != phase.era(), expected.starts_era);
    phase = next;
  }
}

TEST(TracePhaseDeathTest, RefusesToSkipAStep) {
  const Phase idle = Phase().then(Phase::Step::idle);
  EXPECT_DEATH(static_cast<void>(idle.then(Phase::Step::tracing)), "invariant phase-order");
}

}  // namespace
}  // namespace tandem::test
