// The tables of handles shrink, and grow again into what they gave back.

#include "collector/mutators/handle_pool.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <deque>
#include <new>
#include <random>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "arch/cpu.h"
#include "collector/testing/heap_fixture.h"

namespace tandem::test {
namespace {

using detail::side_memory_bytes;

class HandleTables : public HeapFixture {
 public:
  // Their handles take 1 MiB.
  static constexpr std::size_t kCount = 2048 * detail::HandleBlock::kHandles;

  static std::vector<Root<Node>> make_roots(std::size_t count, std::size_t value) {
    const Scope scope;
    std::vector<Root<Node>> roots(count, make<Node>(value));
    return roots;
  }

  static std::size_t handles_in_use() {
    std::size_t count = 0;
    detail::handle_pool(detail::HandleKind::root).for_each([&](const detail::Slot&) { ++count; });
    return count;
  }
};
INSTANTIATE_TEST_SUITE_P(On, HandleTables, ::testing::Values(Mode::generational), mode_name);

TEST_P(HandleTables, UnusedPagesGoBackAndTheRestKeepTheirObjects) {
  heap.collect();
  const std::size_t others = handles_in_use();
  const std::size_t before = side_memory_bytes.get();
  std::vector<Root<Node>> kept;
  for (std::size_t round = 1; round <= 2; ++round) {
    std::vector<Root<Node>> roots = make_roots(4 * kCount, 0);
    EXPECT_EQ(handles_in_use(), others + kept.size() + roots.size());
    for (const std::size_t index : {std::size_t{0}, kCount, roots.size() - 1}) {
      in_scope([&] { roots[index] = make_watched_node(kept.size()); });
      kept.push_back(std::move(roots[index]));
    }
    heap.collect();
    EXPECT_GT(side_memory_bytes.get(), before + kMiB);
    roots.clear();
    heap.compact();
    EXPECT_LE(side_memory_bytes.get(), before + kMiB);
    EXPECT_EQ(handles_in_use(), others + kept.size());
  }
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  for (std::size_t index = 0; index < kept.size(); ++index) EXPECT_EQ(value_in(kept[index]), index);
}

TEST_P(HandleTables, ReleasedPagesAreUsedBeforeNewOnes) {
  std::set<const detail::HandleBlock*> blocks;
  for (int round = 0; round < 5; ++round) {
    std::vector<Root<Node>> roots = make_roots(kCount, 1);
    detail::handle_pool(detail::HandleKind::root).for_each([&](const detail::Slot& handle) {
      blocks.insert(&detail::HandleBlock::of(&handle));
    });
    roots.clear();
    heap.collect();
  }
  EXPECT_LT(blocks.size() * detail::HandleBlock::kHandles, 3 * kCount);
}

TEST_P(HandleTables, AThreadStartsWithOneCacheLineOfThem) {
  detail::HandlePool& pool = detail::handle_pool(detail::HandleKind::root);
  detail::HandleCache cache{};
  pool.refill(cache, detail::HandleKind::root, detail::SideUse::handles);
  EXPECT_NE(cache.free, 0U);
  EXPECT_LE(detail::count_bits(cache.free) * sizeof(detail::Slot), detail::arch::kCacheLineBytes);
  pool.give_back(*cache.block, cache.free);
}

TEST_P(HandleTables, ThreadsTakeAndDropHandlesWhileTheTableShrinks) {
  run_beside_compaction(heap, 2, [&](std::size_t thread) {
    for (std::size_t round = 0; round < 6; ++round) {
      const std::size_t value = (2 * round) + thread;
      const std::vector<Root<Node>> roots = make_roots(kCount / 4, value);
      const Scope scope;
      ASSERT_TRUE(
          std::ranges::all_of(roots, [&](const auto& root) { return root->value == value; }));
    }
  });
}

// Whatever the order of the list, and whether the pages go back or stay.
TEST_P(HandleTables, FreeHandlesCanBeHadWhileTheTableShrinks) {
  using detail::HandleBlock;
  constexpr std::size_t kBlocks = 8192;
  static constinit detail::HandlePool pool;
  const auto take = [] {
    HandleBlock last{};  // a thread's first refill would take only part of a block
    detail::HandleCache cache{.block = &last, .free = 0};
    pool.refill(cache, detail::HandleKind::root, detail::SideUse::handles);
    return cache.block;
  };
  std::vector<HandleBlock*> blocks(kBlocks);
  std::ranges::generate(blocks, take);
  const std::set<HandleBlock*> table(blocks.begin(), blocks.end());

  for (unsigned round = 0; round < 24; ++round) {
    std::mt19937 random(round);
    if (round % 2 == 0) std::ranges::shuffle(blocks, random);
    const std::size_t kept = round % 3 == 0 ? kBlocks / 16 : 0;
    for (; blocks.size() > kept; blocks.pop_back()) {
      pool.give_back(*blocks.back(), HandleBlock::kAllFree);
    }
    {
      std::atomic<bool> is_shrunk{false};
      const std::jthread collector([&] {
        pool.shrink();
        is_shrunk = true;
      });
      while (!is_shrunk && blocks.size() < kBlocks / 2) {
        blocks.push_back(take());
        for (int turn = 0; turn < 8; ++turn) std::this_thread::yield();
      }
    }
    while (blocks.size() < kBlocks) blocks.push_back(take());
    // None is lost, none is dealt out twice, and the table has not grown.
    ASSERT_TRUE(std::set(blocks.begin(), blocks.end()) == table) << "round " << round;
  }
  for (HandleBlock* block : blocks) pool.give_back(*block, HandleBlock::kAllFree);
  pool.forget_charges();
}

TEST(HandlesAtTheCap, AreNotRefusedOnceTheyHaveBeenDropped) {
  Heap heap({.max_heap_bytes = 8 * kMiB});
  const Root<Node> root = HandleTables::make_roots(1, 0).front();
  for (int round = 0; round < 8; ++round) {
    {
      const Scope scope(no_wait);
      std::deque<Root<Node>> roots;
      EXPECT_THROW(for (;;) roots.push_back(root), std::bad_alloc);
    }
    std::atomic<bool> is_collected{false};
    const std::jthread asker([&] {
      heap.collect();
      is_collected = true;
    });
    while (!is_collected) {
      const Scope scope(no_wait);
      ASSERT_NO_THROW(std::vector<Root<Node>>(500, root)) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace tandem::test
