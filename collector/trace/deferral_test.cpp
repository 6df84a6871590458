// Tables whose entries lie all over the heap, which the marker goes through by their addresses.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/scattered_table.h"

namespace tandem::test::deferral_test {

constexpr std::size_t kEntries = 100'000;  // which fill a dozen regions or more

std::size_t deferrals() { return detail::Runtime::current().parts.tracer.marker().deferrals(); }

class Deferral : public ModeFixture {
 protected:
  static Root<Nodes> make_scattered_nodes() {
    return make_scattered_table<Member<Node>>(kEntries,
                                              [](std::size_t index) { return make<Node>(index); });
  }
  // The objects that one more cycle takes back after it has deferred them.
  static std::size_t deferrals_in_a_cycle(Heap& heap) {
    detail::Runtime::current().heed_pacer(false);
    heap.collect();
    const std::size_t before = deferrals();
    heap.collect();
    return deferrals() - before;
  }
};
INSTANTIATE_TEST_SUITE_P(On, Deferral, every_plan(), mode_name);

TEST_P(Deferral, FindsEachEntryOnceAndHealsItsSlot) {
  for (const std::size_t workers : {1U, 4U}) {
    Heap heap(with_workers(workers));
    const Root<Nodes> table = make_scattered_nodes();
    const Root<Nodes> again = make_rooted_array<Member<Node>>(kEntries);
    in_scope([&] {
      for (std::size_t i = 0; i < kEntries; ++i) again->set(i, table->get(i));
    });
    heap.collect();
    const std::uint64_t all_bytes = heap.stats().live_bytes;
    in_scope([&] {
      for (std::size_t i = 0; i < kEntries; i += 2) again->set(i, nullptr);
      for (std::size_t i = 0; i < kEntries; i += 2) table->set(i, nullptr);
    });
    heap.compact();
    EXPECT_GT(deferrals_in_a_cycle(heap), 0U);
    EXPECT_EQ(all_bytes - heap.stats().live_bytes, kEntries / 2 * kNodeBytes);
    make_list(kEntries);  // it reuses whatever was freed by mistake
    const Scope scope;
    for (std::size_t i = 1; i < kEntries; i += 2) {
      ASSERT_EQ(table->get(i)->value, i);
      ASSERT_EQ(again->get(i), table->get(i));
    }
  }
}

TEST_P(Deferral, TakesAScatteredTableAndLeavesOneThatIsInOrder) {
  Heap heap(with_workers(1));
  const Root<Nodes> table = make_scattered_nodes();
  EXPECT_GT(deferrals_in_a_cycle(heap), kEntries / 2);
  in_scope([&] {
    std::vector<Node*> nodes(kEntries);
    for (std::size_t i = 0; i < kEntries; ++i) nodes[i] = table->get(i);
    std::ranges::sort(nodes);
    for (std::size_t i = 0; i < kEntries; ++i) table->set(i, nodes[i]);
  });
  EXPECT_EQ(deferrals_in_a_cycle(heap), 0U);
}

// The next link comes to light only when all of this one's entries have been taken back, and those
// are only a few to a region. They have no slots, which would join the next link's in a batch and
// hide that it is a table. The marker tries again now and then, so whatever debt the cycles during
// the set-up have left, it defers some.
TEST_P(Deferral, GivesUpOnAChainOfSmallTables) {
  using Entry = std::array<std::size_t, 4>;
  struct Link {
    void visit(Visitor& visitor) const { visitor(entries, next); }
    std::array<Member<Entry>, 15> entries;
    Member<Link> next;
  };
  constexpr std::size_t kLinks = 6000;
  Heap heap(with_workers(1));
  Root<Link> chain;
  {
    const auto table =
        make_scattered_table<Member<Entry>>(kEntries, [](std::size_t) { return make<Entry>(); });
    for (std::size_t index = 0; index < kLinks * 15;) {
      const Scope scope;
      Link* link = make<Link>();
      for (Member<Entry>& entry : link->entries) entry = table->get(index++);
      link->next = chain.get();
      chain = link;
    }
  }
  const std::size_t deferred = deferrals_in_a_cycle(heap);
  EXPECT_GT(deferred, 0U);
  EXPECT_LT(deferred, kLinks * 15 / 20);
}

TEST_P(Deferral, FindsAnObjectByItsSecondBaseAndByATaggedWord) {
  struct First {
    std::array<std::size_t, 5> words{};
  };
  struct Both : First, Mortal {
    using Mortal::Mortal;
  };
  Heap heap(with_workers(1));
  const auto table = make_scattered_table<TaggedMember<Mortal>>(
      kEntries / 2, [&](std::size_t) { return Tagged<Mortal>(make<Both>(deaths), 1); });
  EXPECT_GT(deferrals_in_a_cycle(heap), 0U);
  heap.drain_finalizers();
  EXPECT_EQ(deaths, 0);
}

}  // namespace tandem::test::deferral_test
