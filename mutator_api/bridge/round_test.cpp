// Foreign code acts between every two slices of a round in turn.

#include <functional>

#include "collector/testing/bridge_fixture.h"

namespace tandem::test::round_test {

class Rounds : public BridgeFixture {
 public:
  // Calls `attempt(slice)` for each slice of a round, and then for one past the last.
  void for_each_slice(const std::function<void(std::size_t)>& attempt) {
    bridge.emplace(heap, toys, by_hand(1));
    std::size_t slice = 0;
    do {
      SCOPED_TRACE(slice);
      attempt(slice++);
      bridge->collect();
      ASSERT_EQ(live_toys(), 0U);
    } while (acted_in_round_);
    EXPECT_GT(slice, 10U);
  }

  // Runs a round, with `action` after one of its slices, or else after its end.
  void collect_with(std::size_t slice, const std::function<void()>& action) {
    std::size_t seen = 0;
    toys.before_unlock = [&] {
      if (seen++ == slice) action();
    };
    bridge->collect();
    toys.before_unlock = nullptr;
    acted_in_round_ = seen > slice;
    const ForeignLock lock(toys);
    if (!acted_in_round_) action();
  }

 private:
  bool acted_in_round_ = false;
};
INSTANTIATE_TEST_SUITE_P(, Rounds, ::testing::Values(Mode::moving, Mode::non_moving_stress),
                         mode_name);

TEST_P(Rounds, AStubTakenFromBehindAPeerLives) {
  for_each_slice([&](std::size_t slice) {
    Root<Front> front = make_cycle(5);
    Toy* stub = nullptr;
    collect_with(slice, [&] {
      Toy* list = open(front);
      stub = list->items.back();  // no count changes
      list->items.pop_back();
      toys.release(list);
      front.reset();
    });
    heap.collect();
    EXPECT_EQ(id_behind(stub), 5U);
    release(stub);
  });
}

TEST_P(Rounds, AStubMovedBetweenListsLives) {
  for_each_slice([&](std::size_t slice) {
    Root<Front> from = make_cycle(1);
    const Root<Front> to = make_cycle(2);
    collect_with(slice, [&] {
      Toy* source = open(from);
      Toy* target = open(to);
      std::swap(source->items[0], target->items[0]);
      toys.release(source);
      toys.release(target);
      from.reset();
    });
    bridge->collect();
    Toy* list = open(to);
    EXPECT_EQ(id_behind(list->items[0]), 1U);
    release(list);
  });
}

TEST_P(Rounds, AThreadThatWalksRoundARingIsSeen) {
  bridge.emplace(heap, toys, by_hand(1));
  for (unsigned pattern = 0; pattern < 64; ++pattern) {
    Toy* first = open(make_cycle(9));
    {
      const ForeignLock lock(toys);
      Toy* second = first->items.emplace_back(toys.make());
      second->items.emplace_back(toys.make());
      toys.append(second->items.back(), first);
    }
    Toy* held = first;
    unsigned slice = 0;
    toys.before_unlock = [&] {
      if ((pattern >> (slice++ % 6) & 1) == 0) return;
      toys.retain(held->items.back());
      toys.release(std::exchange(held, held->items.back()));
    };
    bridge->collect();
    toys.before_unlock = nullptr;
    ASSERT_EQ(id_behind(first->items[0]), 9U) << pattern;
    release(held);
    bridge->collect();
  }
  EXPECT_GT(bridge->stats().spoiled, 0U) << "no walk deceived the exploration";
  EXPECT_EQ(live_toys(), 0U);
}

TEST_P(Rounds, AnObjectRevivedByAWeakReferenceIsNeverCleared) {
  std::size_t lost = 0;
  for_each_slice([&](std::size_t slice) {
    Toy* weak = open(make_cycle(4));
    {
      const ForeignLock lock(toys);
      toys.append(weak, weak);
      toys.release(weak);
    }
    Toy* revived = nullptr;
    collect_with(slice, [&] {
      if (toys.live.contains(weak) && !weak->items.empty()) toys.retain(revived = weak);
    });
    if (revived == nullptr) return;
    ASSERT_EQ(revived->items.size(), 2U);
    const std::optional<std::size_t> id = id_behind(revived->items[0]);
    EXPECT_EQ(id.value_or(4), 4U);
    if (!id) ++lost;
    const ForeignLock lock(toys);
    toys.release(revived);
    toys.collect_own_cycles();
  });
  EXPECT_GT(lost, 0U) << "the object was never revived while it was sealed";
}

}  // namespace tandem::test::round_test
