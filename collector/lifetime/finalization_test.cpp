// Destructors of managed objects.

#include <cstddef>
#include <functional>
#include <latch>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "collector/testing/heap_fixture.h"

namespace tandem::test {
namespace {

// Its destructor calls a function.
struct Testator {
  using Will = std::function<void(Testator&)>;

  explicit Testator(Will last_will, Node* node = nullptr)
      : will(std::move(last_will)), estate(node) {}
  Testator(const Testator&) = delete;
  Testator& operator=(const Testator&) = delete;
  ~Testator() noexcept(false) { will(*this); }  // NOLINT(bugprone-exception-escape): under test
  void visit(Visitor& visitor) const { visitor(estate); }

  Will will;
  Member<Node> estate;
};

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
