// Young cycles on a real Heap: survival, promotion and the remembered set.

#include <gtest/gtest.h>

#include <string>

#include "collector/plans/generational/generational_plan.h"
#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test::nursery_test {

using detail::Runtime;

struct Scanned {
  void visit(Visitor& visitor) const {
    ++*scans;
    visitor(next);
  }
  std::atomic<int>* scans;
  Member<Scanned> next;
};

class Nursery : public HeapFixture {
 protected:
  // No cycle starts unasked, so that each test knows the ages of its objects.
  Nursery() {
    Runtime::current().heed_pacer(false);
    heap.collect();
  }

  static void collect_young(int cycles = 1) {
    for (int cycle = 0; cycle < cycles; ++cycle) Runtime::current().collect_young();
  }
  static bool is_young(const void* object) {
    return dynamic_cast<const detail::GenerationalPlan&>(*Runtime::current().plan)
        .nursery()
        .has(object);
  }
  template <class T>
  Root<T> aged(Root<T> root) {
    heap.collect();
    return root;
  }
  [[nodiscard]] std::uint64_t full_cycles() const {
    const Stats stats = heap.stats();
    return stats.cycles - stats.young_cycles;
  }
  // Reuses whatever a cycle has freed by mistake.
  static void overwrite_free_memory() { make_list(2 * kMiB / kNodeBytes); }
};
INSTANTIATE_TEST_SUITE_P(On, Nursery, ::testing::Values(Mode::generational), mode_name);

TEST_P(Nursery, ASurvivorStaysOnceAndIsThenCopiedToTheOldSpace) {
  const Root<Node> node = make_rooted<Node>(7U);
  const std::uintptr_t born_at = address_in(node);
  collect_young();
  EXPECT_EQ(address_in(node), born_at);
  collect_young();
  EXPECT_NE(address_in(node), born_at);
  EXPECT_FALSE(in_scope([&] { return is_young(node.get()); }));
  EXPECT_EQ(value_in(node), 7U);
}

TEST_P(Nursery, EveryKindOfOldSlotKeepsItsYoungObjectAndIsHealed) {
  struct Fixed {
    Member<Node> node;
    std::string forces_a_destructor;
    void visit(Visitor& visitor) const { visitor(node); }
  };
  const Root<Node> small = aged(make_rooted<Node>());
  const Root<Fixed> fixed = make_rooted<Fixed>();
  const Root<Nodes> large = make_rooted_array<Member<Node>>(100'000);
  in_scope([&] {
    small->next = make<Node>(1U);
    fixed->node.exchange(make<Node>(2U));
    Node* none = nullptr;
    large->compare_exchange(99'999, none, make<Node>(3U));
    EXPECT_TRUE(is_young(small->next.get()));
  });
  collect_young(4);
  overwrite_free_memory();
  const Scope scope;
  EXPECT_EQ(small->next->value, 1U);
  EXPECT_EQ(fixed->node->value, 2U);
  EXPECT_EQ(large->get(99'999)->value, 3U);
  EXPECT_FALSE(is_young(large->get(99'999)));
}

TEST_P(Nursery, APromotedObjectKeepsTheYoungerOnesThatItWasGivenWhileYoung) {
  for (const bool is_dense : {false, true}) {
    heap.collect();
    const Root<Node> elder = make_list(is_dense ? 4 * detail::kRegionBytes / kNodeBytes : 1);
    const auto last = [&] {
      Node* node = elder.get();
      while (node->value != 1) node = node->next.get();
      return node;
    };
    collect_young();
    in_scope([&] { last()->next = make<Node>(99U); });
    collect_young(4);
    overwrite_free_memory();
    EXPECT_EQ(in_scope([&] { return last()->next->value; }), 99U) << is_dense;
  }
}

TEST_P(Nursery, AStoreThatRacesAPromotionInPlaceIsNotLost) {
  const Root<Node> elder = make_rooted<Node>();
  const Pin<Node> pin = pin_of(elder);
  collect_young(2);  // it has failed to move, so the next cycle makes its region old
  SteeredThread collector(Point::trace_over, [] { collect_young(); });
  {
    const Scope scope;
    elder->next = make<Node>(5U);
    EXPECT_TRUE(is_young(elder.get()));
    collector.run_to(Point::regions_promoted);
    EXPECT_FALSE(is_young(elder.get()));
  }
  collector.finish();
  collect_young(3);
  overwrite_free_memory();
  EXPECT_EQ(in_scope([&] { return elder->next->value; }), 5U);
}

TEST_P(Nursery, AYoungCycleVisitsNoOldObject) {
  std::atomic<int> scans = 0;
  Root<Scanned> chain;
  in_scope([&] {
    for (int i = 0; i < 1000; ++i) chain = make<Scanned>(&scans, chain.get());
  });
  heap.collect();
  scans = 0;
  in_scope([&] { chain->next->next = make<Scanned>(&scans, chain->next->next.get()); });
  collect_young();
  EXPECT_EQ(scans, 1);
}

TEST_P(Nursery, GarbageThatAnOldSlotOnceHeldIsFreedWithoutAFullCycle) {
  const Root<Node> old = aged(make_rooted<Node>());
  Weak<Node> replaced;
  in_scope([&] {
    old->next = make<Node>(1U);
    replaced = old->next.get();
    old->next = make<Node>(2U);
  });
  collect_young();
  const Scope scope;
  EXPECT_EQ(replaced.lock(), nullptr);
  EXPECT_EQ(old->next->value, 2U);
}

TEST_P(Nursery, AWeakReferenceToAnOldObjectOutlastsAYoungCycle) {
  const Root<Node> old = aged(make_rooted<Node>(3U));
  const Weak<Node> weak = in_scope([&] { return Weak<Node>(old.get()); });
  SteeredThread collector(Point::weak_cleared, [] { collect_young(); });
  in_scope([&] { EXPECT_EQ(weak.lock(), old.get()); });
  collector.finish();
  collect_young(3);
  in_scope([&] { EXPECT_EQ(weak.lock(), old.get()); });
}

TEST_P(Nursery, AFullLogTurnsTheCycleIntoAFullOne) {
  const Root<Nodes> old = aged(make_rooted_array<Member<Node>>(200'000));
  const std::uint64_t full_before = full_cycles();
  {
    // The log fills after the young cycle has begun, so the trace has to start over.
    SteeredThread collector(Point::recording_on, [] { collect_young(); });
    const Scope scope;
    Node* filler = make<Node>(1U);
    for (std::size_t i = 0; i < old->size(); ++i) old->set(i, filler);
    old->set(0, make<Node>(2U));
    collector.head_for(Point::cycle_over);
    const Unscoped outside;
    collector.finish();
  }
  EXPECT_GT(full_cycles(), full_before);
  collect_young(3);
  overwrite_free_memory();
  const Scope scope;
  EXPECT_EQ(old->get(0)->value, 2U);
  EXPECT_EQ(old->get(199'999)->value, 1U);
}

TEST_P(Nursery, AFullCycleGivesBackTheListsOfTheYoungOnes) {
  constexpr std::size_t kCount = 10'000;
  const Root<Nodes> old = aged(make_rooted_array<Member<Node>>(kCount));
  const std::size_t before = detail::side_memory_bytes.get();
  in_scope([&] {
    for (std::size_t i = 0; i < kCount; ++i) old->set(i, make<Node>(i));
  });
  collect_young(2);
  ASSERT_GE(detail::side_memory_bytes.get(), before + (2 * kCount * sizeof(void*)));
  heap.collect();
  EXPECT_LT(detail::side_memory_bytes.get(), before + (kCount * sizeof(void*)));
}

TEST_P(Nursery, StaysClosedWhileNearlyAllNewObjectsAreOldFromBirth) {
  const auto is_open_after = [&](std::size_t fixed_bytes, std::size_t movable_bytes) {
    in_scope([&] {
      for (std::size_t at = 0; at < fixed_bytes / 64; ++at) make<std::string>();
    });
    make_list(movable_bytes / kNodeBytes);
    heap.collect();
    return in_scope([] { return is_young(make<Node>()); });
  };
  EXPECT_FALSE(is_open_after(8 * kMiB, 0));
  heap.drain_finalizers();
  EXPECT_TRUE(is_open_after(8 * kMiB, 4 * kMiB));
}

TEST_P(Nursery, LeavesTheLastRegionsToArraysWhileTheOldSpaceHasHoles) {
  // The regions stay too dense to be worth moving, so their holes stay too.
  constexpr std::size_t kBlocks = 12'000;
  const auto blocks = make_rooted_array<Member<Array<char>>>(kBlocks);
  in_scope([&] {
    for (std::size_t i = 0; i < kBlocks; ++i) blocks->set(i, make_array<char>(1024));
  });
  heap.collect();
  in_scope([&] {
    for (std::size_t i = 0; i < kBlocks; i += 16) blocks->set(i, nullptr);
  });
  heap.collect();
  const Scope scope(no_wait);
  ASSERT_TRUE(is_young(make<Node>()));
  while (is_young(make<Node>())) {
  }
  EXPECT_NE(try_make_array<char>(kMiB), nullptr);
}

TEST_P(Nursery, ShortLivedDataIsCollectedByYoungCyclesUnasked) {
  const Root<Nodes> ring = aged(make_rooted_array<Member<Node>>(16));
  Runtime::current().heed_pacer(true);
  while (heap.stats().young_cycles < 10) {
    const Scope scope;
    Node* list = nullptr;
    for (std::size_t i = 0; i < 100; ++i) list = make<Node>(i, list);
    ring->set(heap.stats().allocated_bytes % 16, list);
  }
  EXPECT_LE(heap.stats().committed_bytes, heap.stats().max_heap_bytes);
}

}  // namespace tandem::test::nursery_test
