// Destructors of managed objects.

#include <cstddef>
#include <latch>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "collector/testing/heap_fixture.h"
#include "collector/testing/testator.h"

namespace tandem::test {
namespace {

class Destructor : public HeapFixture {
 public:
  void bury(const Testator::Will& will) {
    in_scope([&] { make<Testator>(will); });
    deaths_after_a_cycle();
  }
};
INSTANTIATE_TEST_SUITE_P(On, Destructor, every_mode(), mode_name);

TEST_P(Destructor, RunsOnceForEachDeadObjectAndForNoLiveOne) {
  std::vector<Root<Mortal>> roots;
  in_scope([&] {
    for (int i = 0; i < 1000; ++i) roots.emplace_back(make<Mortal>(deaths));
  });
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  roots.resize(400);
  EXPECT_EQ(deaths_after_a_cycle(), 600);
  EXPECT_EQ(deaths_after_a_cycle(), 600);
}

TEST_P(Destructor, RunsForWhatADeadRingReached) {
  in_scope([&] {
    Node* first = make_watched_node(1);
    first->next = make_watched_node(2);
    first->next->next = first;
  });
  EXPECT_EQ(deaths_after_a_cycle(), 2);
}

TEST_P(Destructor, RunsOnNoThreadOfTheProgram) {
  std::thread::id runner = std::this_thread::get_id();
  bury([&](Testator&) { runner = std::this_thread::get_id(); });
  EXPECT_TRUE(runner != std::this_thread::get_id());
}

TEST_P(Destructor, ReadsItsMembersThoughCyclesPassWhileItIsDue) {
  std::latch has_started(1);
  std::latch may_go_on(1);
  in_scope([&] {
    make<Testator>([&](Testator&) {
      const Unscoped unscoped;
      has_started.count_down();
      may_go_on.wait();
    });
  });
  heap.collect();
  has_started.wait();

  bool was_intact = false;
  in_scope([&] {
    make<Testator>([&](Testator& self) { was_intact = is_list(self.estate.get(), 1000); },
                   make_list(1000).get());
  });
  heap.compact();
  heap.compact();
  const Root<Node> reuser = make_list(20'000);
  may_go_on.count_down();
  heap.drain_finalizers();
  EXPECT_TRUE(was_intact);
}

TEST_P(Destructor, MayHandOnWhatItOwnsAndAllocate) {
  Root<Node> heir;
  in_scope([&] {
    make<Testator>([&](Testator& self) { heir = make<Node>(11U, self.estate.get()); },
                   make_list(10).get());
  });
  deaths_after_a_cycle();
  heap.compact();
  EXPECT_TRUE(is_list(heir, 11));
}

TEST_P(Destructor, ReleasesWhatItsObjectHeld) {
  in_scope([&] { make<Testator>([](Testator&) {}, make_list(1000).get()); });
  deaths_after_a_cycle();
  heap.collect();
  EXPECT_EQ(heap.stats().live_bytes, 0U);
}

TEST_P(Destructor, DoesNotRunAgainForAnObjectThatPublishedItself) {
  Root<Testator> risen;
  bury([&](Testator& self) {
    ++deaths;
    risen = &self;
  });
  heap.compact();
  risen.reset();
  EXPECT_EQ(deaths_after_a_cycle(), 1);
}

TEST_P(Destructor, MayPublishADyingWardWhichIsDestroyedOnceAndStaysValid) {
  Root<Testator> risen;
  Weak<Testator> weak;
  Root<Testator> owner = make_rooted<Testator>([&](Testator& self) {
    risen = self.ward.get();
    weak = self.ward.get();
  });
  in_scope(
      [&] { owner->ward = make<Testator>([&](Testator&) { ++deaths; }, make_watched_node(1)); });
  drop_at_once(heap, owner);
  EXPECT_EQ(deaths_after_a_cycle(), 2);
  heap.compact();
  const Root<Node> reuser = make_list(20'000);
  in_scope([&] {
    EXPECT_EQ(weak.lock(), nullptr);
    EXPECT_EQ(risen->estate.get(), nullptr);
    risen->estate = make_watched_node(7);
  });
  heap.compact();
  EXPECT_EQ(deaths_after_a_cycle(), 2);
  EXPECT_EQ(in_scope([&] { return risen->estate->value; }), 7U);
  risen.reset();
  EXPECT_EQ(deaths_after_a_cycle(), 3);
}

TEST_P(Destructor, FindsItsWeakMembersNullUnlessTheirObjectsLive) {
  const Root<Node> alive = make_list(1);
  Weak<Node> to_estate;
  std::atomic<int> locked = 0;
  Root<Testator> first;
  in_scope([&] {
    Node* estate = make<Node>(2U);
    to_estate = estate;
    estate->next = make_watched_node(4);
    for (Node* acquaintance : {alive.get(), estate, estate->next.get()}) {
      const auto will = [&](Testator& self) {
        for (const Node* node : {self.acquaintance.lock(), to_estate.lock()}) {
          if (node != nullptr) locked += static_cast<int>(node->value);
        }
      };
      auto* testator = make<Testator>(will, estate);
      testator->acquaintance = acquaintance;
      testator->ward = first.exchange(testator);
    }
  });
  drop_at_once(heap, first);
  EXPECT_EQ(deaths_after_a_cycle(), 1);
  EXPECT_EQ(locked, 1);
}

TEST_P(Destructor, ThatThrowsIsReportedAndOthersStillRun) {
  bury([](Testator&) { throw std::runtime_error("disk\nfull"); });
  const std::string report = reports.take();
  EXPECT_TRUE(contains(report, "Testator threw: disk?full"));
  bury([](Testator&) { throw 1; });  // NOLINT(hicpp-exception-baseclass): under test
  EXPECT_TRUE(contains(reports.take(), "not a std::exception"));
  bury([&](Testator&) { ++deaths; });
  EXPECT_EQ(deaths, 1);
}

TEST_P(Destructor, ThatWouldWaitForItselfIsRefused) {
  bury([&](Testator&) {
    const Unscoped unscoped;
    heap.drain_finalizers();
  });
  EXPECT_TRUE(contains(reports.take(), "drain_finalizers() was called by a destructor"));
}

TEST_P(Destructor, DoesNotRunForAnObjectWhoseConstructorThrew) {
  struct Stillborn {
    explicit Stillborn(std::atomic<int>& deaths) : part(deaths) { throw std::runtime_error("no"); }
    Mortal part;
  };
  EXPECT_TRUE(throws<std::runtime_error>("no", [&] { make_rooted<Stillborn>(deaths); }));
  EXPECT_EQ(deaths, 1) << "by the unwinding";
  EXPECT_EQ(deaths_after_a_cycle(), 1);
}

using HeapEnd = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, HeapEnd, every_mode(), mode_name);

TEST_P(HeapEnd, RunsTheDestructorsOfAllThatIsLeftAndOfWhatThoseMake) {
  Root<Mortal> rooted;
  Pin<Mortal> pinned;
  Root<Testator> parent;
  {
    const Heap heap(options());
    const Scope scope;
    make<Mortal>(deaths);
    rooted = make<Mortal>(deaths);
    pinned = Pin(make<Mortal>(deaths));
    parent = make<Testator>(
        [&](Testator& self) {
          if (is_list(self.estate.get(), 10)) make<Mortal>(deaths);
        },
        make_list(10).get());
  }
  EXPECT_EQ(deaths, 4);
}

}  // namespace
}  // namespace tandem::test
