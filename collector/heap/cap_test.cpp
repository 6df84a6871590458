// The cap of a running Heap: that nothing passes it, and that it can be changed.

#include <atomic>
#include <new>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "collector/runtime/resolve_options.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"
#include "collector/testing/steered_thread.h"
#include "collector/testing/variable.h"

namespace tandem::test::cap_test {
namespace {

class LiveCap : public ModeFixture {
 public:
  Options options_up_to(std::size_t cap_bytes, std::size_t ceiling_bytes) {
    Options settings = options(cap_bytes);
    settings.max_heap_ceiling_bytes = ceiling_bytes;
    return settings;
  }
};
INSTANTIATE_TEST_SUITE_P(On, LiveCap, every_plan(), mode_name);

bool has_room_for(std::size_t bytes) {
  const Scope scope(no_wait);
  return try_make_array<char>(bytes) != nullptr;
}

// Until the cap refuses.
template <class Make>
auto make_all(Make make_one) {
  std::vector<decltype(make_one())> all;
  try {
    for (;;) all.push_back(make_one());
  } catch (const std::bad_alloc& error) {
    EXPECT_TRUE(contains(error.what(), "max_heap_bytes"));
  }
  return all;
}

auto fill_with_arrays() {
  return make_all([] {
    const Scope scope(no_wait);
    return Root<Array<char>>(make_array<char>(100 * kKiB));
  });
}

TEST_P(LiveCap, RefusesHandlesAndStillLetsAScopeEndAndDestructorsRun) {
  constexpr std::size_t kCap = 4 * kMiB;
  Heap heap(options(kCap));
  const OnlyRequestedCycles no_cycles(heap);  // ToSpace would take the room that handles get
  Root<Mortal> mortal = make_rooted<Mortal>(deaths);
  const Root<Node> node = make_rooted<Node>(7U);
  const auto arrays = fill_with_arrays();
  std::vector<std::optional<Local<Node>>> locals(200);
  std::vector<Root<Node>> roots;
  {
    const Scope scope(no_wait);
    roots = make_all([&] { return Root<Node>(node.get()); });
    for (auto& local : locals) local.emplace(node.get());
  }
  EXPECT_GT(roots.size(), 1000U);
  mortal.reset();
  heap.collect();
  heap.drain_finalizers();
  EXPECT_EQ(deaths, 1);
  EXPECT_LE(heap.stats().committed_bytes, kCap);
  const Scope scope(no_wait);
  for (const auto& local : locals) EXPECT_EQ(local->get()->value, 7U);
}

TEST_P(LiveCap, ARefusedHandleCountsAsAFailureAndTheNextScopeWaitsForACycle) {
  Heap heap(options(4 * kMiB));
  const Root<Node> node = make_rooted<Node>(7U);
  auto arrays = fill_with_arrays();
  in_scope([] {});  // this pays for the failure of the last array
  const std::uint64_t failures = heap.stats().allocation_failures;
  std::vector<Root<Node>> roots;
  {
    const Scope scope(no_wait);
    roots = make_all([&] { return Root<Node>(node.get()); });
    arrays.clear();
  }
  EXPECT_EQ(heap.stats().allocation_failures, failures + 1);
  const Scope scope;
  for (int i = 0; i < 1000; ++i) roots.emplace_back(node.get());
}

TEST_P(LiveCap, HoldsAtEverySampleWhileThreadsWantArraysAndHandles) {
  constexpr std::size_t kCap = 8 * kMiB;
  Options settings = options(kCap);
  settings.prefault_bytes = kCap;  // so everything must make way
  const Heap heap(settings);
  const Root<Node> node = make_rooted<Node>();
  std::atomic<int> running = 3;
  const auto work = [&](std::size_t array_bytes) {
    std::vector<Root<Node>> roots;
    for (int round = 0; round < 40; ++round) {
      try {
        const Scope scope;
        for (int i = 0; i < 2000; ++i) roots.emplace_back(node.get());
        make_array_for_overwrite<char>(array_bytes);
      } catch (const std::bad_alloc&) {
        roots.clear();
      }
    }
    --running;
  };
  const std::jthread small(work, 100 * kKiB);
  const std::jthread medium(work, 1100 * kKiB);
  const std::jthread large(work, 2 * kMiB);
  std::uint64_t most = 0;
  do {
    most = std::max(most, heap.stats().committed_bytes);
    std::this_thread::yield();
  } while (running != 0);
  EXPECT_LE(most, kCap);
  EXPECT_GT(most, kCap / 2);
}

TEST_P(LiveCap, RisesAsFarAsTheCeiling) {
  Heap heap(options_up_to(4 * kMiB, 128 * kMiB));
  EXPECT_FALSE(has_room_for(20 * kMiB));
  heap.set_max_heap_bytes(128 * kMiB);
  EXPECT_EQ(heap.stats().max_heap_bytes, 128 * kMiB);
  EXPECT_TRUE(has_room_for(20 * kMiB));
  heap.set_max_heap_bytes(4 * kMiB);
  heap.compact();
  EXPECT_TRUE(has_room_for(kMiB));
}

TEST_P(LiveCap, FallsAndGivesBackEvenKeptMemory) {
  Options settings = options(32 * kMiB);
  settings.prefault_bytes = 24 * kMiB;
  Heap heap(settings);
  in_scope([&] { heap.set_max_heap_bytes(8 * kMiB); });
  // The pager may be giving back the last step.
  wait_until([&] { return heap.stats().committed_bytes <= 8 * kMiB; });
  const auto arrays = fill_with_arrays();
  EXPECT_GT(arrays.size(), 40U);
  EXPECT_LE(heap.stats().committed_bytes, 8 * kMiB);
}

TEST_P(LiveCap, BelowWhatIsInUseMakesTheHeapFullUntilEnoughHasGone) {
  Heap heap(options(32 * kMiB));
  auto arrays = fill_with_arrays();
  heap.set_max_heap_bytes(16 * kMiB);
  heap.collect();
  EXPECT_GT(heap.stats().committed_bytes, 16 * kMiB);
  EXPECT_FALSE(has_room_for(2 * kMiB));

  // Scattered survivors need a compaction, which needs room above the new cap.
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (moves() ? i % 4 != 0 : i > arrays.size() / 4) arrays[i].reset();
  }
  wait_until([&] {
    heap.compact();
    return heap.stats().committed_bytes <= 12 * kMiB;
  });
  EXPECT_TRUE(has_room_for(2 * kMiB));
}

TEST_P(LiveCap, ThatIsOutOfRangeIsRefusedAndChangesNothing) {
  Heap heap(options(8 * kMiB));
  const auto refuses = [&](const char* cause, std::size_t bytes) {
    return throws<std::invalid_argument>(cause, [&] { heap.set_max_heap_bytes(bytes); });
  };
  EXPECT_TRUE(refuses("max_heap_ceiling_bytes", (8 * kMiB) + 1));
  EXPECT_TRUE(refuses("at least 4194304", (4 * kMiB) - 1));
  EXPECT_TRUE(refuses("too small", 0));
  EXPECT_EQ(heap.stats().max_heap_bytes, 8 * kMiB);
}

TEST(CapCeiling, FollowsTheCapAndHasAVariableAndARange) {
  const auto ceiling_of = [](std::size_t cap, std::size_t ceiling) {
    return detail::resolve_options({.max_heap_bytes = cap, .max_heap_ceiling_bytes = ceiling})
        .max_heap_ceiling_bytes;
  };
  EXPECT_EQ(ceiling_of(8 * kMiB, 0), 8 * kMiB);
  EXPECT_EQ(ceiling_of(8 * kMiB, 4 * kMiB), 8 * kMiB);
  EXPECT_TRUE(
      throws<std::invalid_argument>("1024 times", [&] { ceiling_of(4 * kMiB, 4097 * kMiB); }));
  const Variable variable("TANDEM_MAX_HEAP_CEILING_BYTES", "1G");
  EXPECT_EQ(ceiling_of(8 * kMiB, 0), 1024 * kMiB);
}

TEST(CapCeiling, AtItsHighestLeavesTheSmallestHeapUsable) {
  const Heap heap({.max_heap_bytes = 4 * kMiB, .max_heap_ceiling_bytes = 4096 * kMiB});
  EXPECT_TRUE(has_room_for(kMiB));
}

TEST(CapCeiling, TablesThatDoNotFitAreRefusedByName) {
  EXPECT_TRUE(throws<std::invalid_argument>(
      "fewer workers", [] { const Heap heap({.max_heap_bytes = 4 * kMiB, .workers = 256}); }));
}

}  // namespace
}  // namespace tandem::test::cap_test
