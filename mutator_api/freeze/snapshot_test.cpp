#include "tandem/snapshot.h"

#include <algorithm>
#include <vector>

#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test::snapshot_test {

constexpr std::size_t kLength = 5001;
constexpr std::size_t kLast = kLength - 1;

std::vector<std::size_t> contents(const Root<Words>& array) {
  const Scope scope;
  const auto view = array->read();
  return {view.begin(), view.end()};
}

class Snapshot : public HeapFixture {
 public:
  SteeredThread steer_snapshot(Point point) {
    return {point, [this] { copy = snapshot(words); }};
  }

  Root<Words> words = make_rooted_array<std::size_t>(kLength);
  Root<Words> copy;
};
INSTANTIATE_TEST_SUITE_P(, Snapshot, every_mode(), mode_name);

TEST_P(Snapshot, IsASeparateArray) {
  in_scope([&] { words->set(kLast, 1); });
  copy = snapshot(words);
  EXPECT_EQ(contents(copy), contents(words));
  in_scope([&] { words->set(kLast, 2); });
  heap.compact();
  EXPECT_TRUE(contents(copy)[kLast] == 1 && contents(words)[kLast] == 2);
}

// The writer counts up through the array, over and over, so each moment has at most one step in it.
TEST_P(Snapshot, IsOfOneMomentUnderAWriterThatNeverRests) {
  std::atomic<std::size_t> laps{0};
  const std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++laps) {
      const Scope scope;
      for (std::size_t i = 0; i < kLength; i += 50) words->set(kLast - i, laps + 1);
    }
  });
  for (int round = 0; round < 5; ++round) {
    const std::size_t laps_before = laps;
    wait_until([&] { return laps > laps_before; });
    const std::vector<std::size_t> seen = contents(snapshot(words));
    for (std::size_t i = 50; i < kLength; i += 50) ASSERT_LE(seen[i - 50], seen[i]);
    EXPECT_TRUE(seen[0] > laps_before && seen[kLast] - seen[0] <= 1);
  }
}

TEST_P(Snapshot, KeepsAndFollowsItsReferences) {
  Root<Nodes> nodes = make_rooted_array<Member<Node>>(kLength);
  in_scope([&] {
    for (std::size_t i = 0; i < kLength; i += 10) nodes->set(i, make_watched_node(i));
  });
  // With `stress`, the cycle before the copy has left old addresses in the array.
  const Root<Nodes> kept = snapshot(nodes);
  nodes.reset();
  heap.compact();
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  const Scope scope;
  for (std::size_t i = 0; i < kLength; i += 10) ASSERT_EQ(kept->get(i)->value, i);
}

TEST_P(Snapshot, RefusesWhatLeavesNoHistory) {
  const auto snapshot_of = [](const Root<Words>& array) {
    return [array] { static_cast<void>(snapshot(array)); };
  };
  EXPECT_TRUE(throws<std::invalid_argument>("4 KiB or less",
                                            snapshot_of(make_rooted_array<std::size_t>(512))));
  EXPECT_TRUE(throws<std::invalid_argument>("null Root", snapshot_of(nullptr)));
  in_scope([&] { EXPECT_TRUE(throws<std::logic_error>("inside a Scope", snapshot_of(words))); });

  const Pin other = pin_of(make_rooted_array<std::size_t>(kLength));
  Pin pin = pin_of(words);
  EXPECT_TRUE(throws<SnapshotError>("end the Pin first", snapshot_of(words)));
  pin.data()[7] = 7;
  pin.reset();
  EXPECT_EQ(contents(snapshot(words))[7], 7U);
}

class SteeredSnapshot : public Snapshot {};
INSTANTIATE_TEST_SUITE_P(, SteeredSnapshot, every_plan(), mode_name);

TEST_P(SteeredSnapshot, HasEveryWriteUpToItsLastStep) {
  for (const Point point :
       {Point::body_tagged, Point::lines_copied, Point::body_copied_once, Point::gate_seen_empty}) {
    SteeredThread taker = steer_snapshot(point);
    in_scope([&] { words->fetch_add(0, 1), words->fetch_add(kLast, 1); });
    taker.finish();
    EXPECT_EQ(contents(copy), contents(words));
  }
  EXPECT_EQ(heap.stats().large_objects_moved, 0U);
}

TEST_P(SteeredSnapshot, HasAllOfAViewOrNoneOfIt) {
  SteeredThread taker = steer_snapshot(Point::body_tagged);
  {
    const Scope scope;
    const auto view = words->write();
    view[0] = 1;
    taker.run_to(Point::body_copied_once);
    taker.head_for(Point::cycle_over);
    view[kLast] = 1;
  }
  taker.finish();
  EXPECT_EQ(contents(copy), contents(words));
}

TEST_P(SteeredSnapshot, StartsAgainAfterAPinThatCameAndWent) {
  SteeredThread taker = steer_snapshot(Point::body_copied_once);
  pin_of(words).data()[0] = 1;
  taker.finish();
  EXPECT_EQ(contents(copy)[0], 1U);
}

// Each time that the gate is seen empty, all of the array is written again.
TEST_P(SteeredSnapshot, GivesUpOnWritersThatOutrunIt) {
  static Root<Words>* outrunning = nullptr;
  outrunning = &words;
  detail::point_hook = [](Point point) {
    if (point != Point::gate_seen_empty) return;
    const Scope scope(no_wait);
    const auto view = (*outrunning)->write();
    ++view[0];
  };
  EXPECT_TRUE(throws<SnapshotError>("did not catch up", [&] { copy = snapshot(words); }));
  detail::point_hook = nullptr;
  EXPECT_EQ(contents(snapshot(words)), contents(words));
}

}  // namespace tandem::test::snapshot_test
