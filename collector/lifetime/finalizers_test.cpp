// Where destructors run: executors that work, stall, fail and outlive the Heap.

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <optional>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "collector/testing/event_loop.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"
#include "collector/testing/testator.h"

namespace tandem::test::finalizers_test {
namespace {

class Executors : public ModeFixture {
 public:
  // They die together.
  void bury(Heap& heap, Executor executor, std::size_t count) {
    Root<Array<Member<Mortal>>> all = make_rooted_array<Member<Mortal>>(count);
    in_scope([&] {
      for (Member<Mortal>& mortal : all->write()) mortal = make_on<Mortal>(executor, deaths);
    });
    drop_at_once(heap, all);
    heap.collect();
  }

  PostedTasks queue;
};
INSTANTIATE_TEST_SUITE_P(On, Executors, every_mode(), mode_name);

TEST_P(Executors, OfAnObjectComeBeforeThatOfTheHeap) {
  const EventLoop of_heap;
  const EventLoop of_object;
  Options with_executor = options();
  with_executor.executor = of_heap.post();
  Heap heap(with_executor);
  const Executor own = heap.add_executor(of_object.post());
  std::thread::id first;
  std::thread::id second;
  in_scope([&] {
    make<Testator>([&](Testator&) { first = std::this_thread::get_id(); });
    make_on<Testator>(own, [&](Testator&) { second = std::this_thread::get_id(); });
  });
  heap.compact();
  heap.drain_finalizers();
  EXPECT_TRUE(first == of_heap.thread());
  EXPECT_TRUE(second == of_object.thread());
}

TEST_P(Executors, RunAtMost128DestructorsInATaskAndEachTaskOnce) {
  Heap heap(options());
  bury(heap, heap.add_executor(queue.post()), 200);
  const PostedTasks::Task task = queue.take();
  task();
  task();
  EXPECT_EQ(deaths, 128);
  EXPECT_EQ(heap.stats().finalizers_pending, 72U);
  queue.take()();
  EXPECT_EQ(deaths, 200);
}

// So what the executor's thread stores in them afterwards is never lost.
TEST_P(Executors, ClearAllTheMembersOfALargeCycleInTheTaskOfItsLastDestructor) {
  constexpr int kLength = 5000;
  Heap heap(options());
  const Executor executor = heap.add_executor(queue.post());
  std::vector<Root<Testator>> risen;
  const auto rise = [&](Testator& self) {
    EXPECT_NE(self.ward.get(), nullptr);
    risen.emplace_back(&self);
  };
  Root<Testator> ring;
  in_scope([&] {
    Testator* last = make_on<Testator>(executor, rise);
    ring = last;
    for (int count = 1; count < kLength; ++count) {
      last = (last->ward = make_on<Testator>(executor, rise)).get();
    }
    last->ward = ring;
  });
  drop_at_once(heap, ring);
  heap.collect();
  while (std::ssize(risen) < kLength) queue.take()();
  const Scope scope;
  EXPECT_TRUE(std::ranges::all_of(risen, [](const auto& one) { return one->ward == nullptr; }));
}

TEST_P(Executors, MayRunATaskAtOnce) {
  Heap heap(options());
  bury(heap, heap.add_executor([](const PostedTasks::Task& task) { task(); }), 300);
  heap.drain_finalizers();
  EXPECT_EQ(deaths, 300);
}

TEST_P(Executors, ThatStallHoldUpOnlyWhatTheirObjectsOwn) {
  Heap heap(options());
  const Executor stalled = heap.add_executor(queue.post());
  std::atomic<bool> is_ward_destroyed = false;
  bool was_intact = false;
  // The ward is still alive when its owner dies.
  Root<Testator> ward = make_rooted<Testator>([&](Testator&) { is_ward_destroyed = true; });
  in_scope([&] {
    const auto will = [&](Testator& self) {
      was_intact = is_list(self.estate.get(), 1000) && !is_ward_destroyed;
    };
    make_on<Testator>(stalled, will, make_list(1000).get())->ward = ward.get();
  });
  heap.collect();
  ward.reset();
  bury(heap, Executor(), 10);
  heap.compact();
  wait_until([&] { return heap.stats().finalizers_pending == 1; });
  EXPECT_EQ(deaths, 10);

  const Root<Node> reuser = make_list(20'000);
  queue.take()();
  EXPECT_TRUE(was_intact);
  heap.collect();
  heap.drain_finalizers();
  EXPECT_TRUE(is_ward_destroyed);
}

TEST_P(Executors, ThatDropOrRefuseTasksLoseNoDestructorAndHangNoDrain) {
  for (const bool refuses : {false, true}) {
    deaths = 0;
    std::atomic<bool> works = false;
    Heap heap(options());
    const Executor executor = heap.add_executor([&](const PostedTasks::Task& task) {
      if (works) task();
      if (!works && refuses) throw std::runtime_error("the queue is full");
    });
    const auto strand = [&] {
      works = false;
      bury(heap, executor, 3);
      heap.drain_finalizers();
      EXPECT_EQ(heap.stats().finalizers_pending, 3U);
    };

    strand();
    if (refuses) {
      EXPECT_TRUE(contains(reports.take(), "an executor threw: the queue is full"));
    }
    works = true;
    heap.drain_finalizers();
    EXPECT_EQ(deaths, 3) << "a drain offers them again";

    strand();
    works = true;
    bury(heap, executor, 1);
    wait_until([&] { return deaths == 7; });  // and so does a task that runs
  }
}

TEST_P(Executors, AreNotAwaitedByTheEndOfTheHeapWhichRunsWhatTheyLeft) {
  PostedTasks::Task late;
  {
    Heap heap(options());
    const Executor executor = heap.add_executor(queue.post());
    bury(heap, executor, 1);
    late = queue.take();
    bury(heap, executor, 2);
    static_cast<void>(queue.take());
    const Scope scope;
    make_on<Mortal>(executor, deaths);
  }
  EXPECT_EQ(deaths, 4);
  const Heap next(options());
  late();
  EXPECT_EQ(deaths, 4);
}

TEST_P(Executors, FinishARunningDestructorBeforeTheHeapEnds) {
  const EventLoop loop;
  std::latch has_started(1);
  std::atomic<bool> was_intact = false;
  {
    Heap heap(options());
    const Executor executor = heap.add_executor(loop.post());
    in_scope([&] {
      const auto will = [&](Testator& self) {
        {
          const Unscoped unscoped;
          has_started.count_down();
          wait_until([&] { return deaths == 1; });
        }
        was_intact = is_list(self.estate.get(), 100);
      };
      make_on<Testator>(executor, will, make_list(100).get());
    });
    heap.collect();
    has_started.wait();
    bury(heap, heap.add_executor(queue.post()), 1);  // only the end of the Heap destroys it
  }
  EXPECT_TRUE(was_intact);
}

struct LastWords {
  explicit LastWords(std::function<void()> words) : say(std::move(words)) {}
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords() {
    const Unscoped waiting;
    say();
  }
  std::function<void()> say;
};

TEST_P(Executors, ADestructorAtTheEndOfTheHeapNeverWaitsForTheCollector) {
  Root<Array<std::size_t>> array;
  Root<LastWords> last;
  {
    Heap heap(options());
    array = make_rooted_array<std::size_t>(8 * kKiB);
    const Scope scope;
    last = make<LastWords>([&] {
      heap.collect();
      heap.compact();
      EXPECT_TRUE(throws<std::logic_error>("ending", [&] { std::ignore = snapshot(array); }));
      EXPECT_TRUE(throws<std::logic_error>("ending", [&] { std::ignore = heap.census(); }));
      ++deaths;
    });
  }
  EXPECT_EQ(deaths, 1);
}

TEST_P(Executors, RefuseMisuse) {
  std::optional<Heap> heap(std::in_place, options());
  const Executor old = heap->add_executor(queue.post());
  EXPECT_TRUE(
      throws<std::invalid_argument>("empty", [&] { std::ignore = heap->add_executor(nullptr); }));
  EXPECT_TRUE(throws<std::logic_error>("inside a Scope", [&] {
    const Scope scope;
    std::ignore = heap->add_executor(queue.post());
  }));
  heap.emplace(options());
  EXPECT_TRUE(throws<std::invalid_argument>("Heap", [&] { bury(*heap, old, 1); }));
}

TEST_P(Executors, WorkUpToTheirLimit) {
  Heap heap(options());
  for (int i = 1; i < 65'534; ++i) std::ignore = heap.add_executor([](const PostedTasks::Task&) {});
  const Executor last = heap.add_executor(queue.post());
  EXPECT_TRUE(
      throws<std::length_error>("65,534", [&] { std::ignore = heap.add_executor(queue.post()); }));
  bury(heap, last, 1);
  queue.take()();
  EXPECT_EQ(deaths, 1);
}

}  // namespace
}  // namespace tandem::test::finalizers_test
