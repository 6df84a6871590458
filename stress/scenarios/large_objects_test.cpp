// Data whose size alone has hurt other collectors.

#include <pthread.h>

#include <algorithm>
#include <array>

#include "collector/runtime/runtime.h"
#include "stress/scenarios/scenario.h"

namespace tandem::scenarios {
namespace {

TANDEM_SCENARIO_SUITE(LargeObjects);

// Adds to the even, or the odd, words among the first `span` of an array and of its shadow.
class ShadowedWriter {
 public:
  ShadowedWriter(const Root<Words>& array, std::vector<std::uint64_t>& shadow, std::size_t span,
                 unsigned parity)
      : thread_([&, span, parity](const std::stop_token& stop) {
          std::minstd_rand random(parity + 1);
          const auto write_batch = [&] {
            const Scope scope(no_wait);
            for (int i = 0; i < 64; ++i) {
              const std::size_t index = (random() % (span / 2) * 2) + parity;
              array->set(index, array->get(index) + 1);
              ++shadow[index];
            }
          };
          write_batch();  // a thread's first Scope may wait for liburcu's lock
          for (; !stop.stop_requested() || stalls_.measured == 0; ++batches_) {
            stalls_.measure(write_batch);
          }
        }) {}

  [[nodiscard]] bool makes_progress() const {
    return eventually([this, end = batches_ + 2] { return batches_ >= end; });
  }

  std::size_t stop_and_count_stalls() {
    thread_ = {};
    return stalls_.stalls;
  }

 private:
  StallCounter stalls_;
  std::atomic<std::size_t> batches_{0};
  std::jthread thread_;
};

// golang/go 35825
TEST_P(LargeObjects, AnArrayMovesUnderTwoWritersAndStallsNeither) {
  for (const std::size_t bytes : {scaled(kMiB, 8 * kMiB), scaled(16 * kMiB, 512 * kMiB)}) {
    Heap heap(options((3 * bytes) + (16 * kMiB)));
    std::vector<std::uint64_t> shadow(bytes / sizeof(std::uint64_t));
    Root<Words> array;
    {
      const Scope scope;
      array = make_array<std::uint64_t>(shadow.size());
    }
    for (const std::size_t span : {shadow.size(), std::size_t{8}}) {
      SCOPED_TRACE(std::to_string(span) + " words of " + std::to_string(shadow.size()));
      for (const bool is_steered : {false, true}) {
        std::array writers{ShadowedWriter(array, shadow, span, 0),
                           ShadowedWriter(array, shadow, span, 1)};
        for (const ShadowedWriter& writer : writers) ASSERT_TRUE(writer.makes_progress());
        const Stats before = heap.stats();
        if (is_steered) {
          // Writes are then sure to follow the first copy. A Breakpoint makes stalls of its own.
          const ParkedCollector parked(heap, moves() ? Point::body_copied_once : Point::roots_read);
          for (const ShadowedWriter& writer : writers) EXPECT_TRUE(writer.makes_progress());
        } else {
          heap.compact();
          for (ShadowedWriter& writer : writers) EXPECT_EQ(writer.stop_and_count_stalls(), 0U);
        }
        const Stats after = heap.stats();
        EXPECT_EQ(after.large_objects_moved > before.large_objects_moved, moves());
        EXPECT_TRUE(after.history_entries > before.history_entries || !is_steered || !moves());
      }
      const Scope scope;
      const auto words = array->read();
      EXPECT_TRUE(std::ranges::equal(words, shadow));
    }
  }
}

// While it lives, new threads get small stacks, and so do those of a new Heap.
class SmallStacks {
 public:
  SmallStacks() {
    pthread_getattr_default_np(&before_);
    pthread_attr_t small;
    pthread_attr_init(&small);
    // ThreadSanitizer keeps a megabyte of its own on each stack.
    EXPECT_EQ(pthread_attr_setstacksize(&small, kIsPlainBuild ? 256 * kKiB : 2 * kMiB), 0);
    EXPECT_EQ(pthread_setattr_default_np(&small), 0);
    pthread_attr_destroy(&small);
  }
  ~SmallStacks() {
    pthread_setattr_default_np(&before_);
    pthread_attr_destroy(&before_);
  }

 private:
  pthread_attr_t before_{};
};

std::atomic<std::size_t> list_visits;
std::atomic<std::size_t> list_destructions;

template <bool HasDestructor>
struct CountedNode {
  Member<CountedNode> next;
  std::size_t index = 0;

  ~CountedNode() = default;
  ~CountedNode()
    requires HasDestructor
  {
    list_destructions.fetch_add(1, std::memory_order_relaxed);
  }
  void visit(Visitor& visitor) const {
    list_visits.fetch_add(1, std::memory_order_relaxed);
    visitor(next);
  }
};

template <class Node>
void trace_move_and_drop_list(Heap& heap, std::size_t length) {
  Root<Node> head;
  for (std::size_t index = 0; index < length; ++index) {
    const Scope scope;
    head = make<Node>(head.get(), index);
  }
  const std::uint64_t first_cycle = heap.stats().cycles;
  list_visits = 0;
  heap.compact();
  {
    const Scope scope;
    std::size_t left = length;
    for (const Node* node = head.get(); node != nullptr; node = node->next.get()) {
      ASSERT_EQ(node->index, --left);
    }
    EXPECT_EQ(left, 0U);
  }
  head.reset();
  heap.collect();
  heap.drain_finalizers();
  heap.collect();
  EXPECT_EQ(heap.stats().live_bytes, 0U);
  EXPECT_GE(list_visits, length);
  EXPECT_LE(list_visits, length * (heap.stats().cycles - first_cycle)) << "more than once a cycle";
}

std::atomic<std::size_t> least_room;

// On the collector's thread, when a batch has just taken its new bodies.
void note_room(Point point) {
  if (point != Point::body_tagged) return;
  const detail::RegionPool& pool = detail::Runtime::current().parts.pool;
  least_room = std::min(least_room.load(), pool.available_bytes(detail::Taker::mutator));
}

TEST_P(LargeObjects, MovesInAHeapOverHalfFullLeaveTheMutatorsRoom) {
  if (!moves()) GTEST_SKIP() << "nothing moves";
  for (const std::size_t bytes : {8 * kKiB, 32 * kKiB, 128 * kKiB}) {
    Heap heap(options(24 * kMiB));
    Root<Array<Member<Words>>> table;
    const std::size_t count = 14 * kMiB / bytes;
    {
      const Scope scope;
      table = make_array<Member<Words>>(count);
    }
    // Neighbours in memory are far apart in the table, and so in the order of marking.
    for (std::size_t made = 0; made < count; ++made) {
      const Scope scope;
      table->set(made * 37 % count, make_pattern(made, bytes));
    }
    least_room = SIZE_MAX;
    detail::point_hook = note_room;
    heap.compact();
    detail::point_hook = nullptr;
    heap.collect();  // the collector has left the hook
    EXPECT_NE(least_room, SIZE_MAX) << bytes;
    EXPECT_GE(least_room, kMiB / 2) << bytes;
  }
}

// Manishearth/rust-gc 161
TEST_P(LargeObjects, ALongListTakesLinearWorkAndNoStack) {
  const std::size_t length = scaled(100'000, 10'000'000);
  const SmallStacks small_stacks;
  Heap heap(options(scaled(64 * kMiB, 2048 * kMiB)));
  list_destructions = 0;
  std::jthread([&] {
    trace_move_and_drop_list<CountedNode<false>>(heap, length);
    EXPECT_EQ(heap.stats().objects_moved >= length, moves());
    trace_move_and_drop_list<CountedNode<true>>(heap, length);
  }).join();
  EXPECT_EQ(list_destructions, length);
}

}  // namespace
}  // namespace tandem::scenarios
