// What threads cost while they sleep, and that a trace among many of them is still right.

#include "collector/testing/crowd.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "collector/mutators/grace_periods.h"
#include "collector/mutators/mutator.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test {
namespace {

class ManyThreads : public HeapFixture {
 public:
  static constexpr std::size_t kCount = detail::GracePeriods::kCrowd;
};
INSTANTIATE_TEST_SUITE_P(On, ManyThreads, ::testing::Values(Mode::generational), mode_name);

TEST_P(ManyThreads, NoStoreIsLostWhenTheyOutnumberTheStreams) {
  const Root<Nodes> shelf = make_rooted_array<Member<Node>>(kCount);
  in_scope([&] {
    for (std::size_t i = 0; i < kCount; ++i) shelf->set(i, make_watched_node(i));
  });
  std::vector<Root<Node>> taken(kCount);
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  const Crowd crowd(kCount, [&](std::size_t i) { taken[i] = shelf->exchange(i, nullptr); });
  collector.finish();
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  for (std::size_t i = 0; i < kCount; ++i) EXPECT_EQ(value_in(taken[i]), i);
}

TEST_P(ManyThreads, OneRememberedStoreTakesLittleOfTheSlotLog) {
  const Root<Nodes> old = make_rooted_array<Member<Node>>(1000);  // large, and so old from birth
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::cycle_over);
  std::size_t entries = 0;
  const Crowd crowd(20, [&](std::size_t i) {
    old->set(i, make<Node>(i));
    entries += detail::this_thread.mutator->slot_entries_taken;
  });
  EXPECT_GT(entries, 0U);
  EXPECT_LE(entries, 20U * 4);
}

TEST_P(ManyThreads, OneThatWakesAfterSomeCyclesTakesTheSmallestBuffer) {
  const auto buffer_bytes = [] { return detail::this_thread.mutator->buffer_bytes; };
  std::size_t busy = 0;
  std::size_t woken = SIZE_MAX;
  {
    const Crowd sleeper(
        1,
        [&](std::size_t) {
          for (std::size_t i = 0; i < 20'000; ++i) make<Node>(i);
          busy = buffer_bytes();
        },
        [&](std::size_t) {
          make<Node>(0U);
          woken = buffer_bytes();
        });
    heap.collect();
    heap.collect();
  }
  EXPECT_GE(busy, 64 * kKiB);
  EXPECT_LE(woken, 2 * kKiB);
}

}  // namespace
}  // namespace tandem::test
