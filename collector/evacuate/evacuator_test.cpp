// Small objects on the move, steered against holds, stores and Pins.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/hiding_place.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test {
namespace {

using detail::address_of;

// The heap holds one object, so that it is the one that the collector stops at.
class Evacuation : public HeapFixture {
 public:
  Root<Node> root = make_rooted<Node>(1U);
  const std::uintptr_t old_address = address_in(root);
};
INSTANTIATE_TEST_SUITE_P(On, Evacuation, moving_plan(), mode_name);

TEST_P(Evacuation, LeavesAHeldObjectUntilItsScopeHasEnded) {
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  in_scope([&] {
    Node* node = root.get();
    collector.run_to(Point::holds_cleared);
    collector.head_for(Point::object_copied);
    wait_until_a_grace_period_waits();
    EXPECT_FALSE(collector.has_arrived());
    node->value = 2;
  });
  collector.finish();
  EXPECT_NE(address_in(root), old_address);
  EXPECT_EQ(value_in(root), 2U);
}

TEST_P(Evacuation, LeavesRoomForScopesThoughTheyHaveAllocatedSinceTheSweep) {
  constexpr std::size_t kListLength = 4 * kMiB / kNodeBytes;
  const Root<Node> list = make_list(kListLength);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  const detail::RegionPool& pool = detail::Runtime::current().parts.pool;
  std::thread([&] {
    const Scope scope(no_wait);
    while (pool.available_bytes(detail::Taker::mutator) > 3 * kMiB)
      make_array_for_overwrite<char>(4000);
  }).join();
  collector.run_to(Point::evacuation_over);
  EXPECT_GE(pool.available_bytes(detail::Taker::mutator), 2 * kMiB);
  const Scope scope(no_wait);  // another like this thread's last would not fit
  EXPECT_TRUE(is_list(list, kListLength));
}

TEST_P(Evacuation, DiscardsACopyThatAHoldOvertook) {
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::object_copied);
  in_scope([&] { root->value = 2; });
  collector.run_to(Point::holds_cleared);
  EXPECT_EQ(heap.stats().objects_moved, 0U);
  collector.finish();
  EXPECT_EQ(heap.stats().objects_moved, 1U);
  EXPECT_EQ(value_in(root), 2U);
}

TEST_P(Evacuation, SendsAHoldThatCameTooLateToTheCopy) {
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::object_copied);
  SteeredThread writer = steer_mutator(Point::before_hold, [&] { root->value = 2; });
  collector.run_to(Point::evacuation_over);
  writer.finish();
  collector.finish();
  EXPECT_NE(address_in(root), old_address);
  EXPECT_EQ(value_in(root), 2U);
}

TEST_P(Evacuation, GivesUpOnAnObjectThatEveryScopeTouchesAndMovesItsNeighbours) {
  const Root<Node> neighbours = make_list(100);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  in_scope([&] { ++root->value; });
  std::size_t expected = 2;
  while (collector.run_to_first_of({Point::holds_cleared, Point::evacuation_over}) ==
         Point::holds_cleared) {
    in_scope([&] { ++root->value; });
    ++expected;
  }
  EXPECT_EQ(heap.stats().objects_moved, 100U);
  EXPECT_EQ(address_in(root), old_address);
  collector.finish();
  EXPECT_EQ(value_in(root), expected);
  EXPECT_TRUE(is_list(neighbours, 100));

  heap.compact();
  EXPECT_NE(address_in(root), old_address);
}

TEST_P(Evacuation, KeepsAHashThatIsFirstAskedForDuringTheCopy) {
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::object_copied);
  const std::size_t hash = in_scope([&] { return identity_hash(root.get()); });
  collector.finish();
  EXPECT_NE(address_in(root), old_address);
  EXPECT_EQ(in_scope([&] { return identity_hash(root.get()); }), hash);
}

TEST_P(Evacuation, LetsAStoreWinOverAMutatorsHeal) {
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_over);
  std::size_t seen = 0;
  SteeredThread healer = steer_mutator(Point::before_heal, [&] { seen = root->value; });
  in_scope([&] { root = make<Node>(2U); });
  healer.finish();
  collector.finish();
  EXPECT_EQ(seen, 1U);
  EXPECT_EQ(value_in(root), 2U);
}

TEST_P(Evacuation, LetsAStoreWinOverTheMarkersHeal) {
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::marker_healing);
  in_scope([&] { root = make<Node>(2U); });
  collector.finish();
  EXPECT_EQ(value_in(root), 2U);
}

TEST_P(Evacuation, NeverShowsTheOldAddressInAStaleSlot) {
  const std::vector<Root<Node>> copies(2, root);
  const Root<Nodes> stale = make_rooted_array<Member<Node>>(5);
  in_scope([&] {
    for (std::size_t i = 0; i < stale->size(); ++i) stale->set(i, root.get());
  });
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_over);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the copy is the test
  const Root<Node> copied_outside_a_scope = copies[0];

  const Scope scope;
  Node* const moved = root.get();
  ASSERT_NE(address_of(moved), old_address);
  EXPECT_EQ(copied_outside_a_scope.get(), moved);
  EXPECT_TRUE(copies[1] == root);
  EXPECT_EQ(stale->get(0), moved);
  EXPECT_EQ(stale->exchange(1, nullptr), moved);

  Node* expected = moved;
  EXPECT_TRUE(stale->compare_exchange(2, expected, nullptr));
  EXPECT_EQ(stale->get(2), nullptr);
  expected = nullptr;
  EXPECT_FALSE(stale->compare_exchange(3, expected, nullptr));
  EXPECT_EQ(expected, moved);

  const auto view = stale->read();
  Node* fresh = make<Node>();
  fresh->next = view[4];
  EXPECT_EQ(fresh->next.get(), moved);
}

TEST_P(Evacuation, KeepsTheMarksOfAStaleTaggedSlot) {
  const auto stale = make_rooted_array<TaggedMember<Node>>(3);
  in_scope([&] {
    for (std::size_t i = 0; i < stale->size(); ++i) stale->set(i, {root.get(), 2});
  });
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_over);
  in_scope([&] {
    Tagged<Node> expected(root.get(), 2);
    EXPECT_TRUE(stale->compare_exchange(0, expected, {root.get(), 1}));
    expected = {root.get(), 1};
    EXPECT_FALSE(stale->compare_exchange(1, expected, {}));
    EXPECT_TRUE(expected == Tagged<Node>(root.get(), 2));
  });
  collector.finish();
  const Scope scope;
  EXPECT_TRUE(stale->get(0) == Tagged<Node>(root.get(), 1));
  EXPECT_TRUE(stale->get(2) == Tagged<Node>(root.get(), 2));
}

TEST_P(Evacuation, FailsACompareExchangeThatAStoreOvertookDuringItsHeal) {
  Root<Node> stale = root;
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_over);
  ASSERT_NE(address_in(root), old_address);
  SteeredThread swapper = steer_mutator(Point::before_heal, [&] {
    Node* expected = root.get();
    EXPECT_FALSE(stale.compare_exchange(expected, nullptr));
    EXPECT_EQ(expected->value, 2U);
  });
  in_scope([&] { stale = make<Node>(2U); });
  swapper.finish();
  EXPECT_EQ(value_in(stale), 2U);
}

TEST_P(Evacuation, HonoursAPinMadeAtAnyStep) {
  for (const Point point : {Point::trace_over, Point::swept, Point::evacuation_armed,
                            Point::object_copied, Point::evacuation_over}) {
    SCOPED_TRACE(static_cast<int>(point));
    SteeredThread collector = steer_compaction(heap);
    collector.run_to(point);
    const Pin<Node> pin = pin_of(root);
    collector.finish();
    EXPECT_EQ(address_in(root), address_of(pin.get()));
    const std::size_t value = ++pin->value;
    EXPECT_EQ(value_in(root), value);
  }
}

TEST_P(Evacuation, HonoursAPinMadeFromAPinThatThenEnds) {
  Pin<Node> pin = pin_of(root);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  for (Point at = Point::evacuation_armed; at != Point::evacuation_over;
       at = collector.run_to_first_of({Point::holds_cleared, Point::evacuation_over})) {
    pin = in_scope([&] { return Pin(pin.get()); });
  }
  collector.finish();
  EXPECT_EQ(address_in(root), old_address);
}

TEST_P(Evacuation, KeepsAPointerFromAPinGoodForTheScopeThatEndsThePin) {
  Pin<Node> pin = pin_of(root);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  in_scope([&] {
    Node* node = pin.get();
    pin.reset();
    collector.run_to_first_of({Point::holds_cleared, Point::evacuation_over});
    node->value = 2;
  });
  collector.finish();
  EXPECT_EQ(value_in(root), 2U);
}

TEST_P(Evacuation, KeepsAPointerFromAPinGoodThoughAnotherThreadEndsThePin) {
  Pin<Node> pin = pin_of(root);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  in_scope([&] {
    Node* node = pin.get();
    std::jthread([&] { pin.reset(); }).join();
    collector.run_to_first_of({Point::holds_cleared, Point::evacuation_over});
    node->value = 2;
  });
  collector.finish();
  EXPECT_EQ(value_in(root), 2U);
}

// A mutator that waited for the collector would hang here.
TEST_P(Evacuation, LetsMutatorsDoEverythingWhereverTheCollectorHasStopped) {
  const Root<Words> large = make_rooted_array<std::size_t>(8 * kKiB);
  const Root<Node> list = make_list(50);
  const Pin<Node> cause_of_a_second_round = pin_of(root);
  for (auto step = static_cast<std::size_t>(Point::new_objects_live);
       step <= static_cast<std::size_t>(Point::cycle_over); ++step) {
    // Only young cycles pass the points after nursery_opened, and only one plan has a nursery.
    if ((static_cast<Point>(step) > Point::nursery_opened &&
         static_cast<Point>(step) < Point::cycle_over) ||
        (static_cast<Point>(step) == Point::nursery_opened && plan() != Plan::generational)) {
      continue;
    }
    SCOPED_TRACE(step);
    SteeredThread collector = steer_compaction(heap);
    collector.run_to(static_cast<Point>(step));
    std::deque<HidingPlace> places;
    for (const Route route : kRoutes) {
      HidingPlace& place = places.emplace_back(route);
      in_scope([&] { place.put(make<Node>(step)); });
    }
    in_scope([&] { large->set(step, step); });
    EXPECT_TRUE(is_list(list, 50));
    collector.finish();

    const Scope scope;
    for (const HidingPlace& place : places) EXPECT_EQ(place.get()->value, step);
    EXPECT_EQ(large->get(step), step);
  }
}

}  // namespace
}  // namespace tandem::test
