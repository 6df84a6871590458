#include "tandem/bridge.h"

#include <array>
#include <future>
#include <stdexcept>

#include "collector/testing/bridge_fixture.h"

namespace tandem::test::bridge_test {

class Bridges : public BridgeFixture {};
INSTANTIATE_TEST_SUITE_P(, Bridges, every_mode(), mode_name);

TEST_P(Bridges, APeerOwnsOneCountUntilItDies) {
  Root<Front> front;
  {
    const ForeignLock lock(toys);
    Toy* leaf = toys.make();
    front = make_front(leaf);
    const Root<Front> second = make_front(leaf);
    EXPECT_TRUE(in_scope([&] { return front->peer == second->peer; }));
    EXPECT_EQ(leaf->count, 2U);
    toys.release(leaf);
  }
  heap.compact();
  bridge->collect();
  EXPECT_EQ(live_toys(), 1U);
  front.reset();
  EXPECT_EQ(deaths_after_a_cycle(), 2);
  bridge->poll();
  EXPECT_EQ(live_toys(), 0U);
  EXPECT_EQ(bridge->stats().peers, 0U);
}

TEST_P(Bridges, ACycleLivesWhileEitherSideHoldsIt) {
  Root<Front> front = make_cycle(7);
  bridge->collect();
  Toy* list = open(front);
  front.reset();
  bridge->collect();
  heap.compact();
  EXPECT_EQ(id_behind(list->items[0]), 7U);
  release(list);
  EXPECT_EQ(deaths_after_a_cycle(), 0) << "the Heap alone cannot see the cycle";
  bridge->collect();
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(live_toys(), 0U);
}

TEST_P(Bridges, AChainThatCrossesManyTimesDiesInOneRound) {
  constexpr int kLength = 200;
  Root<Front> first;
  for (int link = 0; link < kLength; ++link) {
    const ForeignLock lock(toys);
    Toy* list = toys.make();
    if (first) append_stub(list, first);
    if (first) append_stub(list, first);
    toys.append(list, list);
    first = make_front(list);
    toys.release(list);
  }
  bridge->collect();
  EXPECT_EQ(deaths, 0);
  first.reset();
  bridge->collect();
  EXPECT_EQ(deaths, kLength);
  EXPECT_EQ(live_toys(), 0U);
}

TEST_P(Bridges, OnlyARingNeedsALongSlice) {
  constexpr std::size_t kLength = 2000;
  for (const bool is_ring : {false, true}) {
    bridge.emplace(heap, toys, by_hand(16));
    {
      const ForeignLock lock(toys);
      Toy* first = toys.make();
      Toy* last = first;
      for (std::size_t link = 1; link < kLength; ++link)
        last = last->items.emplace_back(toys.make());
      append_stub(last, make_front(first));
      if (is_ring) toys.append(last, first);
      toys.release(first);
    }
    bridge->collect();
    EXPECT_EQ(live_toys(), 0U);
    EXPECT_EQ(bridge->stats().explored, kLength + 1);
    EXPECT_EQ(bridge->stats().longest_slice_steps > 20, is_ring);
  }
}

TEST_P(Bridges, ObjectsPastTheLimitCountAsHeld) {
  BridgeOptions limited = by_hand();
  limited.max_objects = 3;
  bridge.emplace(heap, toys, limited);
  make_cycle();
  make_cycle();
  bridge->collect();
  EXPECT_EQ(deaths, 1);
  bridge->collect();
  EXPECT_EQ(deaths, 2);
}

TEST_P(Bridges, CyclesThatFillTheHeapAreCollected) {
  std::vector<Root<Front>> fronts;
  for (std::size_t id = 0; id < 500; ++id) {
    const ForeignLock lock(toys);
    Toy* list = open(fronts.emplace_back(make_cycle(id)));
    append_stub(list, fronts.back());  // with two, the mirror has to allocate
    toys.release(list);
  }
  fronts.resize(5);
  std::vector<Root<Words>> ballast;
  Root<Node> crumbs;
  {
    const Scope scope;
    while (Words* words = try_make_array<std::size_t>(32 * kKiB)) ballast.emplace_back(words);
    while (Node* node = try_make<Node>(std::size_t{0}, crumbs.get())) crumbs = node;
  }
  bridge->collect();
  ballast.clear();
  crumbs.reset();
  heap.collect();
  bridge->collect();
  EXPECT_EQ(deaths, 495);
  EXPECT_EQ(live_toys(), 15U);
}

TEST_P(Bridges, ItsOwnThreadCollectsUnasked) {
  bridge.emplace(heap, toys, BridgeOptions{.period = std::chrono::milliseconds(1)});
  std::promise<void> freed;
  {
    const ForeignLock lock(toys);
    Toy* list = open(make_cycle());
    list->on_free = [&] { freed.set_value(); };
    toys.release(list);
  }
  freed.get_future().wait();
  bridge.reset();
  EXPECT_EQ(deaths, 1);
}

TEST_P(Bridges, AForeignFinalizerMayUseTheBridge) {
  Root<Front> made;
  {
    const ForeignLock lock(toys);
    Toy* list = open(make_cycle());
    list->on_free = [&] {
      bridge->poll();
      made = make_cycle(3);
      toys.unlock();
      bridge->collect();
      toys.lock();
    };
    toys.release(list);
  }
  bridge->collect();
  bridge->collect();
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(open(made)->id, 3U);
}

TEST_P(Bridges, PeersMayOutliveTheirBridge) {
  Root<Front> front = make_cycle();
  bridge.emplace(heap, toys, by_hand());
  EXPECT_EQ(live_toys(), 0U);
  EXPECT_TRUE(throws<std::invalid_argument>("another Bridge", [&] { open(front); }));
  front.reset();
  EXPECT_EQ(deaths_after_a_cycle(), 1);
}

TEST_P(Bridges, APeerOpensAsNullOnceTheEndingBridgeHasReleasedItsCount) {
  Bridge& ending = *bridge;
  std::array<Root<Front>, 2> fronts;
  std::size_t opened = 0;
  for (Root<Front>& front : fronts) {
    const ForeignLock lock(toys);
    Toy* toy = toys.make();
    front = make_front(toy);
    toy->on_free = [&] {
      for (const Root<Front>& other : fronts) {
        void* object = in_scope([&] { return ending.open(other->peer.get()); });
        if (object == nullptr) continue;
        ++opened;
        if (toys.live.contains(ToyHeap::toy(object))) toys.release(object);
      }
    };
    toys.release(toy);
  }
  bridge.reset();
  EXPECT_EQ(opened, 1U);  // the second, by the finalizer of the first
  EXPECT_EQ(live_toys(), 0U);
}

TEST_P(Bridges, MisuseIsNamed) {
  EXPECT_TRUE(
      throws<std::invalid_argument>("slice_steps", [&] { Bridge(heap, toys, by_hand(0)); }));
  const Root<Front> front = make_cycle();
  Toy* list = open(front);
  {
    const Scope scope;
    EXPECT_TRUE(throws<std::logic_error>("inside a Scope", [&] { const ForeignLock lock(toys); }));
    EXPECT_TRUE(throws<std::logic_error>("inside a Scope", [&] { bridge->poll(); }));
    EXPECT_TRUE(throws<std::logic_error>("inside a Scope", [&] { bridge->collect(); }));
    EXPECT_TRUE(throws<std::logic_error>("foreign lock", [&] { (void)bridge->peer(list); }));
    EXPECT_TRUE(throws<std::invalid_argument>("another type",
                                              [&] { (void)list->items[0]->stub->get<Node>(); }));
  }
  const ForeignLock lock(toys);
  EXPECT_TRUE(throws<std::logic_error>("let go of the lock", [&] { bridge->collect(); }));
  EXPECT_TRUE(throws<std::logic_error>("Scope", [&] { (void)bridge->peer(list); }));
}

}  // namespace tandem::test::bridge_test
