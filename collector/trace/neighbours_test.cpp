// Tables whose neighbouring slots lead into one region, which the marker shades as a run.

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>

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

  Heap heap_{with_workers(1)};
};
INSTANTIATE_TEST_SUITE_P(On, Neighbours, every_plan(), mode_name);

// Every other region is thinned, so slots that hold old addresses follow ones that do not.
TEST_P(Neighbours, AreCountedOnceAndHealedAfterAMove) {
  const auto table = make_table<Member<Node>>([](std::size_t index) { return make<Node>(index); });
  const std::uint64_t all_bytes = live_bytes_after_a_cycle();
  std::size_t dropped = 0;
  in_scope([&] {
    for (std::size_t index = 0; index < kEntries; ++index) {
      const std::uintptr_t region =
          detail::address_of(table->get(2 * index)) / detail::kRegionBytes;
      if (region % 2 == 0 || index % 4 == 0) continue;
      table->set(2 * index, nullptr);
      table->set((2 * index) + 1, nullptr);
      ++dropped;
    }
  });
  // A pinned object stays behind in its region, in the midst of those that move.
  const Pin<Node> pin = in_scope([&] {
    std::size_t index = 0;
    while (table->get(2 * (index + 1)) != nullptr) index += 4;
    return Pin<Node>(table->get(2 * index));
  });
  heap_.compact();
  EXPECT_EQ(all_bytes - live_bytes_after_a_cycle(), dropped * kNodeBytes);
  make_list(2 * kEntries);  // it reuses whatever was freed by mistake
  const Scope scope;
  for (std::size_t slot = 0; slot < 2 * kEntries; ++slot) {
    if (const Node* node = table->get(slot)) {
      ASSERT_EQ(node->value, slot / 2);
    }
  }
}

TEST_P(Neighbours, AreScannedThoughTheirWordsHaveMarks) {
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
  for (int cycle = 0; cycle < 2; ++cycle) heap_.collect();
  heap_.drain_finalizers();
  EXPECT_EQ(deaths, 0);
  table = nullptr;
  heap_.collect();
  heap_.drain_finalizers();
  EXPECT_EQ(deaths, kEntries);
}

}  // namespace tandem::test::neighbours_test
