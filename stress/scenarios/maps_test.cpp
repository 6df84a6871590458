// Weak-keyed and versioned maps at a large size.

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <random>

#include "collector/testing/task_queue.h"
#include "stress/scenarios/scenario.h"
#include "tandem/versioned_map.h"
#include "tandem/weak_map.h"

namespace tandem::scenarios::maps_test {

TANDEM_SCENARIO_SUITE(Maps);

struct Number {
  std::size_t value;
};
using Numbers = Array<Member<Number>>;

Root<Numbers> make_numbers(std::size_t count) {
  Scope scope;
  Root<Numbers> numbers = make_array<Member<Number>>(count);
  for (std::size_t i = 0; i < count; ++i) {
    numbers->set(i, make<Number>(i));
    if (i % 256 == 0) scope.renew();
  }
  return numbers;
}

// Returns the processor time of one cycle, in seconds, while the chain lives.
double follow_shuffled_chain(Heap& heap, std::size_t length) {
  std::vector<std::size_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::minstd_rand(length));

  Root<WeakMap<Number, Number>> map;
  Root<Number> head;
  {
    const Root<Numbers> links = make_numbers(length + 1);
    Scope scope;
    map = make<WeakMap<Number, Number>>();
    for (const std::size_t at : order) {
      map->set(links->get(at), links->get(at + 1));
      if (at % 256 == 0) scope.renew();
    }
    head = links->get(0);
  }
  heap.compact();
  const std::clock_t start = std::clock();
  heap.collect();
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const std::size_t full_bytes = heap.stats().live_bytes;
  {
    const Scope scope;
    map->purge();
    EXPECT_EQ(map->size(), length);
    std::size_t walked = 0;
    const Number* link = head.get();
    for (; link != nullptr && link->value == walked; link = map->get(link)) ++walked;
    EXPECT_EQ(walked, length + 1);
  }

  head.reset();
  heap.collect();
  {
    const Scope scope;
    map->purge();
    EXPECT_TRUE(map->empty());
  }
  heap.collect();
  EXPECT_LT(heap.stats().live_bytes, full_bytes / 100);
  return seconds;
}

// The ratio of the two times is printed and not judged. It would be 100 for a collector that went
// over all the entries for each link that it found.
TEST_P(Maps, AShuffledChainOfWeakKeysLivesAndDiesWithItsHead) {
  const std::size_t length = scaled(10'000, 1'000'000);
  Heap heap(options(scaled(64, 1024) << 20));
  const double tenth = follow_shuffled_chain(heap, length / 10);
  const double whole = follow_shuffled_chain(heap, length);
  std::printf("a cycle over %zu links: %.1f ms, %.1f times that over a tenth as many\n", length,
              whole * 1000, whole / tenth);
}

// The entries alone, at 128 bytes each, would overfill the heap.
TEST_P(Maps, AWeakMapOfPassingKeysNeedsNoPurge) {
  const Heap heap(options(8 << 20));
  Scope scope;
  const Root map = make<WeakMap<Number, Number>>();
  for (std::size_t i = 0; i < scaled(70'000, 2'000'000); ++i) {
    ASSERT_NO_THROW(map->set(make<Number>(i), make<Number>(i)));
    if (i % 64 == 0) scope.renew();
  }
}

using Versions = VersionedMap<Number, Number>;

// Edits a map of 100 keys, and keeps ten versions, evenly spaced. Nothing calls purge().
void keep_ten_of_many(Heap& heap, test::TaskQueue& tasks, Executor executor) {
  constexpr std::size_t kKeys = 100;
  const std::size_t spacing = scaled(500, 100'000);
  const Root<Numbers> keys = make_numbers(kKeys);
  std::vector<Root<Versions>> kept;
  Root<Versions> newest;
  for (std::size_t edit = 0; edit < 10 * spacing;) {
    {
      const Scope scope(no_wait);  // this thread may have finalizers to run first
      if (!newest) newest = make_versioned_map<Number, Number>(executor);
      for (std::size_t key = 0; key < kKeys; ++key) {
        newest = newest->with(keys->get(key), make<Number>(edit++));
      }
    }
    if (edit % spacing == 0) kept.push_back(newest);
    if (edit % 10'000 == 0) heap.collect();
    tasks.run_queued();
  }
  heap.collect();
  tasks.run_until([&] { return heap.stats().finalizers_pending == 0; });

  {
    const Scope scope;
    for (std::size_t version = 0; version < kept.size(); ++version) {
      std::size_t sum = 0;
      kept[version]->for_each(
          [&](Number* key, Number* value) { sum += value->value - key->value; });
      EXPECT_EQ(sum, kKeys * (((version + 1) * spacing) - kKeys));
      const VersionedMapStats stats = kept[version]->stats();
      EXPECT_EQ(stats.versions, 10U);
      EXPECT_EQ(stats.entries, 10 * kKeys);
      EXPECT_EQ(stats.lookup_length, 10 - version);
    }
  }
  heap.collect();
  heap.collect();
  EXPECT_LT(heap.stats().live_bytes, 10 * kKeys * 200);
}

TEST_P(Maps, TenVersionsOfManyCostWhatTenDo) {
  test::TaskQueue tasks;
  Heap heap(options(128 << 20));
  keep_ten_of_many(heap, tasks, {});
  keep_ten_of_many(heap, tasks, heap.add_executor(tasks.poster()));
}

}  // namespace tandem::scenarios::maps_test
