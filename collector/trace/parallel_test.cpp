// Tracing and copying with more workers than there are cores.

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <latch>
#include <new>
#include <set>

#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"
#include "collector/workers/crew.h"

namespace tandem::test::parallel_test {

constexpr std::size_t kWorkers = 8;

struct Tree {
  Member<Tree> left;
  Member<Tree> right;
  void visit(Visitor& visitor) const { visitor(left, right); }
};

Tree* make_tree(int depth) {
  return depth == 0 ? make<Tree>() : make<Tree>(make_tree(depth - 1), make_tree(depth - 1));
}
std::size_t size_of(const Tree* tree) {
  return tree == nullptr ? 0 : 1 + size_of(tree->left.get()) + size_of(tree->right.get());
}

std::ptrdiff_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

class Workers : public ModeFixture {};
INSTANTIATE_TEST_SUITE_P(On, Workers, every_plan(), mode_name);

TEST_P(Workers, AllRunAtOnceUnderDifferentNumbersAndOneTbbStartsNoThread) {
  detail::Crew crew({.workers = kWorkers});
  const std::ptrdiff_t threads = threads_in_process();
  for (int run = 0; run < 20; ++run) {
    std::latch all_running(kWorkers);
    std::array<std::atomic<int>, kWorkers> turns{};
    crew.run_copies([&](std::size_t worker) {
      ++turns.at(worker);
      all_running.arrive_and_wait();
    });
    for (const auto& count : turns) EXPECT_EQ(count, 1);
  }
  EXPECT_EQ(threads_in_process(), threads);
}

TEST_P(Workers, ARunUsesOnlyTheSpareCores) {
  std::size_t spare = 0;
  detail::Crew crew({.workers = kWorkers, .spare_cores = [&] { return spare; }});
  for (const std::size_t cores : {0U, 1U, 3U, 100U}) {
    spare = cores;
    std::atomic<std::size_t> copies = 0;
    crew.run_copies([&](std::size_t /*worker*/) { ++copies; });
    EXPECT_EQ(copies, std::clamp<std::size_t>(cores, 1, kWorkers));
  }
}

TEST_P(Workers, WithoutMemoryForATaskTheCollectorWorksAlone) {
  // Sharing a task copies it.
  struct CostlyTask {
    explicit CostlyTask(std::function<void()> its_work) : work(std::move(its_work)) {}
    CostlyTask(const CostlyTask& /*other*/) { throw std::bad_alloc(); }
    CostlyTask(CostlyTask&&) = default;
    void operator()(std::size_t /*worker*/) const { work(); }
    std::function<void()> work;
  };
  detail::Crew crew({.workers = kWorkers});
  int runs = 0;
  crew.run_copies(CostlyTask([&] { ++runs; }));
  crew.run(CostlyTask([&] {
    ++runs;
    EXPECT_FALSE(crew.wants_work());
  }));
  EXPECT_EQ(runs, 2);
}

TEST_P(Workers, FindAndKeepExactlyWhatOneDoes) {
  std::set<std::uint64_t> live_bytes;
  for (const std::size_t workers : {std::size_t{1}, kWorkers}) {
    Heap heap(with_workers(workers));
    const Root<Tree> tree = in_scope([] { return Root(make_tree(16)); });
    const Root<Node> list = make_list(30'000);
    const Root<Nodes> table = make_rooted_array<Member<Node>>(60'000);
    const Root<Array<WeakMember<Node>>> weak = make_rooted_array<WeakMember<Node>>(60'000);
    for (std::size_t i = 0; i < 60'000; ++i) {
      const Scope scope;
      Node* node = make<Node>(i);
      if (i % 2 == 0) table->set(i, node);
      weak->set(i, node);
    }
    heap.compact();
    heap.collect();
    live_bytes.insert(heap.stats().live_bytes);
    EXPECT_EQ(heap.stats().objects_moved > 200'000, moves());
    EXPECT_TRUE(is_list(list, 30'000));
    const Scope scope;
    EXPECT_EQ(size_of(tree.get()), (2U << 16) - 1);
    for (std::size_t i = 0; i < 60'000; ++i) {
      ASSERT_EQ(weak->get(i).lock(), table->get(i));
      ASSERT_TRUE(i % 2 != 0 || table->get(i)->value == i);
    }
  }
  EXPECT_EQ(live_bytes.size(), 1U);
}

// A worker that has lost its core must not keep the others from what it has not yet taken.
TEST_P(Workers, OthersGoOnWhileOneIsParked) {
  if (!moves()) GTEST_SKIP() << "nothing is copied";
  Heap heap(with_workers(kWorkers));
  const Root<Tree> tree = in_scope([] { return Root(make_tree(17)); });
  SteeredThread collector = steer_compaction(heap);
  const std::uint64_t before = heap.stats().objects_moved;
  collector.run_to(Point::object_copied);
  wait_until([&] { return heap.stats().objects_moved - before > 100'000; });
  collector.finish();
  EXPECT_EQ(in_scope([&] { return size_of(tree.get()); }), (2U << 17) - 1);
}

TEST_P(Workers, ShareALargeCopyAndLoseNoWrite) {
  if (!moves()) GTEST_SKIP() << "nothing is copied";
  constexpr std::size_t kLength = (kMiB / 2) + 5;
  constexpr std::size_t kStride = 97;
  Heap heap(with_workers(kWorkers));
  const Root<Array<std::size_t>> array = make_rooted_array<std::size_t>(kLength);
  const auto add_to_every = [&](std::size_t stride) {
    const Scope scope;
    for (std::size_t i = 0; i < kLength; i += stride) array->fetch_add(i, i);
  };
  add_to_every(1);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::lines_copied);
  add_to_every(kStride);
  collector.finish();
  EXPECT_GT(heap.stats().large_objects_moved, 0U);
  const Scope scope;
  for (std::size_t i = 0; i < kLength; ++i) ASSERT_EQ(array->get(i), i % kStride == 0 ? 2 * i : i);
}

}  // namespace tandem::test::parallel_test
