// The cap, admission, and the report of a Scope that holds the collector up.

#include <pthread.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <new>
#include <string>
#include <thread>

#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test {
namespace {

constexpr std::size_t kCap = 8 * kMiB;

template <std::size_t Bytes>
struct Blob {
  std::array<std::byte, Bytes> bytes;
};

// Inside a Scope, until the cap is met.
void use_up_memory() {
  while (try_make<Blob<kKiB>>() != nullptr) {
  }
}

using Cap = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, Cap, every_mode(), mode_name);

TEST_P(Cap, EndsEachKindOfAllocationInBadAllocAndTheHeapRecovers) {
  Heap heap(options(kCap));
  const Root<Node> list = make_list(100);
  const std::array<std::function<void()>, 5> allocations{
      [] { make<Blob<kKiB>>(); }, [] { make<Blob<40 * kKiB>>(); }, [] { make<Blob<kMiB>>(); },
      [] { make_array<char>(10 * kKiB); }, [] { make_array_for_overwrite<char>(2 * kMiB); }};
  for (const auto& allocate : allocations) {
    in_scope([&] {
      std::size_t made = 0;
      EXPECT_TRUE(throws<std::bad_alloc>("max_heap_bytes", [&] {
        for (; made < kCap / kKiB; ++made) allocate();
      }));
      EXPECT_GT(made, 0U);
      EXPECT_LE(heap.stats().committed_bytes, kCap);
    });
    heap.collect();
    EXPECT_TRUE(is_list(list, 100));
  }
}

TEST_P(Cap, LetsLiveDataFillMostOfItAndBeDropped) {
  struct Link {
    void visit(Visitor& visitor) const { visitor(next); }
    Member<Link> next;
    Blob<1000> payload;
  };
  Heap heap(options(kCap));
  for (int round = 0; round < 2; ++round) {
    Root<Link> head;
    std::size_t bytes = 0;
    for (bool has_room = true; has_room;) {
      const Scope scope;
      for (int i = 0; i < 100 && has_room; ++i, bytes += sizeof(Link)) {
        Link* link = try_make<Link>();
        has_room = link != nullptr;
        if (has_room) link->next = head.exchange(link);
      }
    }
    EXPECT_GT(bytes, is_stressed() ? kCap / 4 : kCap / 8 * 5);  // stress keeps ToSpace in use
    EXPECT_LE(heap.stats().committed_bytes, kCap);
    head.reset();
    heap.collect();
    EXPECT_TRUE(is_list(make_list(100), 100));
  }
}

TEST_P(Cap, RefusesAnArrayThatCouldNeverFit) {
  const Heap heap(options(kCap));
  const Scope scope;
  for (const std::size_t length : {kCap, (SIZE_MAX / 8) + 2, SIZE_MAX}) {
    EXPECT_EQ(try_make_array<std::size_t>(length), nullptr);
    EXPECT_TRUE(throws<std::bad_alloc>("cap", [&] { make_array<Member<Node>>(length); }));
  }
}

TEST_P(Cap, IsNeverMetByGarbageAloneThoughNobodyAsksForACycle) {
  const Heap heap(options(kCap));
  Root<Array<char>> latest;
  for (std::size_t bytes = 0, i = 0; bytes < 6 * kCap; ++i) {
    const Scope scope;
    latest = try_make_array<char>(i % 8 == 0 ? 20 * kKiB : 2 * kKiB);
    ASSERT_TRUE(latest) << "after " << bytes << " bytes";
    bytes += latest->size();
  }
  EXPECT_GE(heap.stats().cycles, 4U);
  EXPECT_LE(heap.stats().committed_bytes, kCap);
}

using Admission = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, Admission, every_plan(), mode_name);

TEST_P(Admission, HoldsAThreadAtItsNextScopeUntilMemoryIsFree) {
  const Heap heap(options(kCap));
  in_scope(use_up_memory);
  const Scope scope;
  EXPECT_NE(try_make<Blob<kKiB>>(), nullptr);
  EXPECT_EQ(heap.stats().admission_waits, 1U);
}

TEST_P(Admission, EndsAtItsBoundThoughTheCollectorIsStuck) {
  Options impatient = options(kCap);
  impatient.max_admission_wait = std::chrono::milliseconds(20);
  Heap heap(impatient);
  const SteeredThread collector = steer_collection(heap);
  in_scope(use_up_memory);
  const Scope scope;
  EXPECT_EQ(heap.stats().admission_waits, 1U);
}

TEST_P(Admission, SparesNoWaitScopesNestedScopesRootCopiesAndOtherThreads) {
  Heap heap(options(kCap));
  const Root<Node> root = make_rooted<Node>(1U);
  SteeredThread collector = steer_collection(heap);
  in_scope(use_up_memory);
  Root<Node> copy;
  copy = root;
  {
    Scope scope(no_wait);
    in_scope([] {});
    scope.renew();
    safepoint();
    const Unscoped unscoped;
  }
  std::thread([&] { EXPECT_EQ(value_in(copy), 1U); }).join();
  EXPECT_EQ(heap.stats().admission_waits, 0U);
  collector.finish();
  EXPECT_TRUE(is_list(make_list(100), 100));
}

TEST_P(Admission, OwesNothingToAHeapThatHasGone) {
  {
    const Heap heap(options(kCap));
    in_scope(use_up_memory);
  }
  const Heap heap(options(kCap));
  const Scope scope;
  EXPECT_EQ(heap.stats().admission_waits, 0U);
}

using SlowScope = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, SlowScope, every_plan(), mode_name);

TEST_P(SlowScope, IsReportedByNameOnOneLineAndHoldsUpNoOtherThread) {
  Options watchful = options();
  watchful.slow_scope_threshold = std::chrono::milliseconds(1);
  Heap heap(watchful);
  SteeredThread sluggard = steer_mutator(Point::carving_region, [] {
    pthread_setname_np(pthread_self(), "slug\ngard");
    make<Node>();
  });
  std::thread caller([&] { heap.collect(); });
  const std::string report = reports.take();
  EXPECT_TRUE(contains(report, "tandem: thread \"slug"));
  EXPECT_TRUE(contains(report, "safepoint()"));
  EXPECT_EQ(report.find('\n'), std::string::npos);
  EXPECT_TRUE(is_list(make_list(100), 100));
  EXPECT_EQ(heap.stats().cycles, 0U);
  sluggard.finish();
  caller.join();
}

TEST_P(SlowScope, IsReportedIfItOpensWhileTheCollectorIsWaitingAlready) {
  Options watchful = options();
  watchful.slow_scope_threshold = std::chrono::milliseconds(1);
  Heap heap(watchful);
  const auto dawdle = [](const char* name) {
    return steer_mutator(Point::carving_region, [name] {
      pthread_setname_np(pthread_self(), name);
      make_array<char>(100'000);
    });
  };
  SteeredThread early = dawdle("early");
  std::thread caller([&] { heap.collect(); });
  EXPECT_TRUE(contains(reports.take(), "early"));
  SteeredThread late = dawdle("late");
  EXPECT_TRUE(contains(reports.take(), "late"));
  early.finish();
  late.finish();
  caller.join();
}

}  // namespace
}  // namespace tandem::test
