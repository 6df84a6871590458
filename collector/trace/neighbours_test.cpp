// Tables whose neighbouring slots lead into one region, which the marker shades together.

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"

namespace tandem::test::neighbours_test {

constexpr std::size_t kEntries = 50'000;  // which fill several regions

class Neighbours : public ModeFixture {
 protected:
  Neighbours() { detail::Runtime::current().heed_pacer(false); }

  // Each entry is in two slots, side by side.
  template <class Slot, class MakeEntry>
  static Root<Array<Slot>> make_table(MakeEntry make_entry) {
    Root<Array<Slot>> table = make_rooted_array<Slot>(2 * kEntries);
    const Scope scope;
    for (std::size_t index = 0; index < kEntries; ++index) {
      const auto entry = make_entry(index);
      table->set(2 * index, entry);
      table->set((2 * index) + 1, entry);
    }
    return table;
  }

  std::uint64_t live_bytes_after_a_cycle() {
    heap_.collect();
    return heap_.stats().live_bytes;
  }

  void expect_deaths_only_without(Root<Array<Member<Mortal>>>& table, std::size_t objects) {
    for (int cycle = 0; cycle < 2; ++cycle) heap_.collect();
    heap_.drain_finalizers();
    EXPECT_EQ(deaths, 0);
    table = nullptr;
    heap_.collect();
    heap_.drain_finalizers();
    EXPECT_EQ(deaths, objects);
  }

  Heap heap_{with_workers(1)};
};
INSTANTIATE_TEST_SUITE_P(On, Neighbours, every_plan(), mode_name);

// A pinned object stays behind in its region, so the slots after its own lead into that region too,
// but hold old addresses.
TEST_P(Neighbours, AreCountedOnceAndHealedAfterAMove) {
  constexpr std::size_t kEntriesPerPin = 2002;
  const auto table = make_table<Member<Node>>([](std::size_t index) { return make<Node>(index); });
  const std::uint64_t all_bytes = live_bytes_after_a_cycle();
  std::vector<Pin<Node>> pins;
  in_scope([&] {
    for (std::size_t index = 0; index < kEntries; index += 2) {
      if (index % kEntriesPerPin == 0) pins.emplace_back(table->get(2 * index));
      table->set((2 * index) + 2, nullptr);
      table->set((2 * index) + 3, nullptr);
    }
  });
  heap_.compact();
  EXPECT_EQ(all_bytes - live_bytes_after_a_cycle(), kEntries / 2 * kNodeBytes);
  make_list(2 * kEntries);  // it reuses whatever was freed by mistake
  const Scope scope;
  for (std::size_t slot = 0; slot < 2 * kEntries; ++slot) {
    if (const Node* node = table->get(slot)) {
      ASSERT_EQ(node->value, slot / 2);
    }
  }
}

TEST_P(Neighbours, AreScannedThoughTheirWordsHaveTags) {
  const auto table = make_table<TaggedMember<Node>>([&](std::size_t index) {
    Node* node = make<Node>(index);
    node->mortal = make<Mortal>(deaths);
    return Tagged<Node>(node, 3);
  });
  heap_.collect();
  heap_.drain_finalizers();
  EXPECT_EQ(deaths, 0);
}

TEST_P(Neighbours, AreFoundByTheirSecondBases) {
  struct First {
    std::array<std::size_t, 5> words{};
  };
  struct Both : First, Mortal {
    using Mortal::Mortal;
  };
  auto table =
      make_table<Member<Mortal>>([&](std::size_t) -> Mortal* { return make<Both>(deaths); });
  expect_deaths_only_without(table, kEntries);
}

// The slots lead into a later region than the one in which their object begins.
TEST_P(Neighbours, AreFoundByBasesBeyondTheirFirstRegion) {
  struct First {
    std::array<char, 2 * detail::kRegionBytes> bytes;
  };
  struct Both : First, Mortal {
    using Mortal::Mortal;
  };
  constexpr std::size_t kEntriesPerObject = kEntries / 5;
  Mortal* shared = nullptr;
  auto table = make_table<Member<Mortal>>([&](std::size_t index) {
    if (index % kEntriesPerObject == 0) shared = make<Both>(deaths);
    return shared;
  });
  expect_deaths_only_without(table, kEntries / kEntriesPerObject);
}

}  // namespace tandem::test::neighbours_test
