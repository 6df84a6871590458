// LongScope: each place in which a plain pointer survives a poll, and each that must not mislead
// the collector. Most tests keep their pointers under Unscoped, which is a poll that lasts as long
// as the test likes, and so lets whole cycles run.

#include <ucontext.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"
#include "tandem/rcu.h"

namespace tandem::test::long_scope_test {

using detail::address_of;

// An address that no scan of the stack can recognise.
class Hidden {
 public:
  explicit Hidden(const void* pointer) : bits_(~address_of(pointer)) {}
  [[nodiscard]] std::uintptr_t address() const { return ~bits_; }

 private:
  volatile std::uintptr_t bits_;
};

// Runs `function` in frames of its own, and then overwrites those.
template <class Function>
[[gnu::noinline]] void without_a_trace(Function function) {
  std::function<void()>{function}();
  [[maybe_unused]] volatile const std::array<volatile std::uintptr_t, 2048> zeroes{};
}

class LongScopes : public HeapFixture {
 public:
  // Whatever is not claimed has moved or gone by the end of this, and its memory is used again.
  void churn() {
    const Unscoped outside;
    for (int round = 0; round < 2; ++round) {
      heap.compact();
      make_list(kMiB / 4 / kNodeBytes);
    }
    heap.drain_finalizers();
  }
};
INSTANTIATE_TEST_SUITE_P(On, LongScopes, every_mode(), mode_name);

TEST_P(LongScopes, KeepEachKindOfObjectAliveAndInPlace) {
  struct alignas(256) Aligned : Node {
    using Node::Node;
  };
  struct Huge : Node {
    std::array<char, 300 * kKiB> padding{};
  };
  const LongScope scope;
  make_array<char>(40);  // so that the aligned one needs a filler
  Node* aligned = make<Aligned>(1U, make_watched_node(2));
  Node* small = make_watched_node(3);
  Huge* huge = make<Huge>();
  huge->next = make_watched_node(4);
  Nodes* large = make_array<Member<Node>>(10'000);
  large->set(9'999, make_watched_node(5));
  const Root<Node> also_rooted = small;
  churn();
  EXPECT_EQ(aligned->next->value, 2U);
  EXPECT_EQ(small, also_rooted.get());
  EXPECT_EQ(small->value, 3U);
  EXPECT_EQ(huge->next->value, 4U);
  EXPECT_EQ(large->get(9'999)->value, 5U);
  EXPECT_EQ(deaths, 0);
}

TEST_P(LongScopes, KeepAnObjectByAPointerIntoItOrJustPastIt) {
  const LongScope scope;
  // Inline, a body of whole lines, and a body that fills its regions.
  for (const std::size_t length : {std::size_t{3}, std::size_t{512}, kKiB, 256 * kKiB}) {
    for (const std::size_t index : {length / 2, length}) {
      const Member<Node>* volatile inside = nullptr;
      Weak<Nodes> weak;
      without_a_trace([&] {
        Nodes* array = make_array<Member<Node>>(length);
        array->set(0, make<Node>(length));
        weak = array;
        const auto view = array->read();
        inside = view.data() + index;
      });
      churn();
      without_a_trace([&] {
        const Nodes* array = weak.lock();
        ASSERT_NE(array, nullptr) << length << ' ' << index;
        const auto view = array->read();
        EXPECT_EQ(view.data() + index, static_cast<const Member<Node>*>(inside));
        EXPECT_EQ(view[0]->value, length);
      });
    }
  }
}

TEST_P(LongScopes, KeepEvenAnEmptyObjectByAWordWithMarks) {
  const LongScope scope;
  Weak<Words> weak;
  Tagged<Words> tagged;
  without_a_trace([&] {
    tagged = Tagged<Words>(make_array<std::size_t>(0), 1);
    weak = tagged.pointer();
  });
  churn();
  EXPECT_EQ(weak.lock(), tagged.pointer());
}

TEST_P(LongScopes, KeepTheirThreadsRecordUnderUnscoped) {
  const LongScope scope;
  const Unscoped outside;
  EXPECT_THROW(const ForeignRcuRegistration registration, std::logic_error);
}

TEST_P(LongScopes, KeepWhatIsInTheirThreadsScannedMemory) {
  std::list<Node*, ScannedAllocator<Node*>> nodes;
  {
    const LongScope scope;
    for (std::size_t value = 0; value < 100; ++value) nodes.push_back(make_watched_node(value));
    churn();
    std::size_t value = 0;
    for (const Node* node : nodes) EXPECT_EQ(node->value, value++);
    EXPECT_EQ(deaths, 0);
    // Another thread frees half of the blocks. A few pointers may be left on the stack.
    std::thread([&] { nodes.resize(50); }).join();
    churn();
    EXPECT_GE(deaths, 40);
    EXPECT_LE(deaths, 50);
  }
  EXPECT_EQ(deaths_after_a_cycle(), 100);
}

TEST(ScannedMemory, OutlivesItsThreadAndKeepsItsAlignment) {
  struct alignas(512) Wide {
    int value;
  };
  std::vector<Wide, ScannedAllocator<Wide>> values;
  std::thread([&] { values.resize(3, {7}); }).join();
  EXPECT_EQ(address_of(values.data()) % alignof(Wide), 0U);
  EXPECT_EQ(values.back().value, 7);
  EXPECT_THROW(static_cast<void>(values.get_allocator().allocate(SIZE_MAX / 2)), std::bad_alloc);
}

// Each of these once pointed to an object, whose Members dangle by now.
TEST_P(LongScopes, AreNotMisledByWordsThatPointToDeadObjects) {
  std::vector<Hidden> dead;
  std::vector<Root<Nodes>> neighbours;
  const auto make_some = [&](bool is_rewound) {
    const Scope scope;
    for (std::size_t value = 0; value < 50; ++value) {
      Nodes* array = make_array<Member<Node>>(value % 10 == 0 ? 1000 : 1);
      if (is_rewound && array->size() != 1) continue;
      array->set(0, make<Node>(value));
      const auto view = array->read();
      for (const void* pointer :
           {static_cast<const void*>(array), static_cast<const void*>(view.data()),
            static_cast<const void*>(array->get(0))}) {
        dead.emplace_back(pointer);
      }
      if (!is_rewound) neighbours.emplace_back(make_array<Member<Node>>(array->size()));
    }
  };
  make_some(false);
  heap.collect();
  make_some(true);
  heap.collect();
  const std::size_t live_bytes = heap.stats().live_bytes;

  const LongScope scope;
  std::vector<std::uintptr_t, ScannedAllocator<std::uintptr_t>> words;
  words.reserve(dead.size());
  for (const Hidden& word : dead) words.push_back(word.address());
  const Unscoped outside;
  heap.collect();
  EXPECT_EQ(heap.stats().live_bytes, live_bytes);
}

TEST_P(LongScopes, AllocateManyTimesTheCapWithNoSafepoint) {
  const LongScope scope;
  Node* const kept = make<Node>(7U);
  while (heap.stats().allocated_bytes < 2 * heap.stats().max_heap_bytes) {
    for (const std::size_t bytes : {2 * kKiB, 100 * kKiB}) {
      kept->next = make<Node>(bytes);
      make_array_for_overwrite<char>(bytes);
      ASSERT_EQ(kept->next->value, bytes);
    }
  }
  EXPECT_EQ(kept->value, 7U);
}

TEST_P(LongScopes, ThrowOnlyWhenWhatIsAliveDoesNotFit) {
  const LongScope scope;
  Soft<Words> spare;
  without_a_trace([&] { spare = make_array_for_overwrite<std::size_t>(kMiB); });
  std::vector<Words*, ScannedAllocator<Words*>> kept;
  EXPECT_THROW(while (true) kept.push_back(make_array_for_overwrite<std::size_t>(kMiB / 8)),
               std::bad_alloc);
  EXPECT_GE(kept.size(), 16U);
  EXPECT_EQ(spare.lock(), nullptr);
  kept = decltype(kept)();
  EXPECT_NE(make_array_for_overwrite<std::size_t>(kMiB / 8), nullptr);
}

TEST_P(LongScopes, PollOnlyWhereNoScopeIsOpen) {
  const auto polls = [](const std::function<void()>& action) {
    detail::this_thread.admission_is_due = true;  // only the entry of a section clears it
    action();
    return !std::exchange(detail::this_thread.admission_is_due, false);
  };
  const auto allocate = [] { make_array<char>(8 * kKiB); };
  {
    const LongScope scope;
    EXPECT_TRUE(polls(safepoint));
    EXPECT_TRUE(polls(allocate));
    EXPECT_TRUE(polls([] { const Scope inner; }));
    EXPECT_FALSE(polls([] { const Scope inner(no_wait); }));
    const LongScope nested;
    EXPECT_TRUE(polls(allocate));
    const Scope inner;
    EXPECT_FALSE(polls(safepoint));
    EXPECT_FALSE(polls(allocate));
    const LongScope innermost;
    EXPECT_FALSE(polls(allocate));
  }
  const Scope scope;
  const LongScope inside;
  EXPECT_FALSE(polls(safepoint));
  EXPECT_FALSE(polls(allocate));
  EXPECT_THROW(const Unscoped outside, std::logic_error);
}

TEST_P(LongScopes, KeepTheirPointersWhileOthersComeAndGoInsideUnscoped) {
  const LongScope scope;
  const Node* outer = make_watched_node(1);
  {
    const Unscoped outside;
    {
      const LongScope inner;
      churn();
    }
    heap.compact();
    EXPECT_EQ(deaths_after_a_cycle(), 0);
  }
  EXPECT_EQ(outer->value, 1U);
}

// Its first Member is all that keeps a Node, while its second is not constructed yet.
struct HalfBuilt {
  HalfBuilt(LongScopes& test, Root<HalfBuilt>& published, bool throws)
      : first(test.make_watched_node(1)), second([&] {
          published = this;
          being_built = this;
          test.churn();
          being_built = nullptr;
          if (throws) throw std::runtime_error("refused");
          return test.make_watched_node(2);
        }()) {}

  void visit(Visitor& visitor) const {
    EXPECT_NE(this, being_built.load());
    visitor(first, second);
  }

  static inline std::atomic<const HalfBuilt*> being_built{nullptr};
  Member<Node> first;
  Member<Node> second;
};

template <class AnyScope>
void build_across_cycles(LongScopes& test) {
  Root<HalfBuilt> published;
  {
    const AnyScope scope;
    const HalfBuilt* built = make<HalfBuilt>(test, published, false);
    EXPECT_EQ(built, published.get());
  }
  test.heap.compact();
  EXPECT_EQ(test.deaths_after_a_cycle(), 0);
  {
    const AnyScope scope;
    EXPECT_EQ(published->first->value + published->second->value, 3U);
    EXPECT_THROW(make<HalfBuilt>(test, published, true), std::runtime_error);
  }
  published.reset();
  EXPECT_EQ(test.deaths_after_a_cycle(), 3);
}

TEST_P(LongScopes, LetAConstructorOutlastCycles) { build_across_cycles<LongScope>(*this); }
TEST_P(LongScopes, AreNotNeededForAConstructorToOutlastCycles) {
  build_across_cycles<Scope>(*this);
}

TEST_P(LongScopes, KeepTheBodyUnderAViewAndUnderAStringsCharacters) {
  const LongScope scope;
  const Root<Words> array = make_array<std::size_t>(10'000);
  const std::string text(10'000, 'x');
  const std::string_view characters = make_string(text)->view();
  {
    const ArrayView<std::size_t> view = array->write();
    churn();
    view[9'999] = 1;
  }
  EXPECT_EQ(array->get(9'999), 1U);
  EXPECT_EQ(characters, text);
}

TEST_P(LongScopes, HoldUpASnapshotOnlyWhileTheyWrite) {
  const LongScope scope;
  const Root<Words> array = make_array<std::size_t>(10'000);
  const std::size_t* volatile left_behind = nullptr;
  {
    const ArrayView<std::size_t> view = array->write();
    left_behind = view.data();
    view[0] = 1;
    const Unscoped outside;
    EXPECT_THROW(static_cast<void>(snapshot(array)), SnapshotError);
  }
  const Unscoped outside;
  const Root<Words> copy = snapshot(array);
  EXPECT_EQ(in_scope([&] { return copy->get(0); }), *left_behind);
}

TEST_P(LongScopes, AreRefusedOnAFiber) {
  if (detail::sanitizer::checks_addresses() || __tsan_acquire != nullptr) {
    GTEST_SKIP() << "a sanitizer must be told of each fiber";
  }
  static bool was_refused = false;
  std::vector<std::byte> stack(256 * kKiB);
  ucontext_t caller{};
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  fiber.uc_link = &caller;
  void (*const body)() = [] {
    was_refused = throws<std::logic_error>("fiber", [] { const LongScope scope; });
  };
  makecontext(&fiber, body, 0);
  swapcontext(&caller, &fiber);
  EXPECT_TRUE(std::exchange(was_refused, false));
}

using SteeredLongScopes = LongScopes;
INSTANTIATE_TEST_SUITE_P(On, SteeredLongScopes, every_plan(), mode_name);

TEST_P(SteeredLongScopes, KeepWhatTheyTookFromTheGraphAfterTheRootsWereRead) {
  const Root<Node> parent =
      in_scope([&] { return Root<Node>(make<Node>(1U, make_watched_node(2))); });
  SteeredThread collector = steer_collection(heap);
  collector.run_to(Point::roots_read);
  const LongScope scope;
  const Node* child = parent->next.get();
  parent->next = nullptr;
  {
    const Unscoped outside;
    collector.finish();
    heap.drain_finalizers();
  }
  EXPECT_EQ(deaths, 0);
  EXPECT_EQ(child->value, 2U);
}

TEST_P(SteeredLongScopes, KeepWhatTheyLoadedBetweenTwoRoundsOfEvacuation) {
  if (!moves()) GTEST_SKIP() << "nothing moves";
  const Root<Node> root = make_rooted<Node>(1U);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::evacuation_armed);
  const LongScope scope;
  Node* node = root.get();
  {
    const Unscoped outside;
    collector.finish();
  }
  node->value = 2;
  EXPECT_EQ(root->value, 2U);
}

TEST_P(SteeredLongScopes, KeepWhatTheyOpenedAfterABodyWasTagged) {
  if (!moves()) GTEST_SKIP() << "nothing moves";
  const std::string text(10'000, 'x');
  const Root<String> string = in_scope([&] { return Root<String>(make_string(text)); });
  const Root<Words> array = make_rooted_array<std::size_t>(2'000);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::body_tagged);
  const LongScope scope;
  const std::string_view characters = string->view();
  {
    const ArrayView<std::size_t> view = array->write();
    {
      const Unscoped outside;
      collector.finish();
    }
    view[0] = 1;  // and the view then leaves a gate whose copy is long over
  }
  EXPECT_EQ(array->get(0), 1U);
  EXPECT_EQ(address_of(characters.data()), address_of(string->data()));
  EXPECT_EQ(characters, text);
}

TEST_P(SteeredLongScopes, DoNotSpoilACopyByReading) {
  if (!moves()) GTEST_SKIP() << "nothing moves";
  const Root<Array<Node>> array = make_rooted_array<Node>(1'000);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::body_tagged);
  {
    const LongScope scope;
    EXPECT_EQ(array->get(7).value, 0U);
  }
  collector.finish();
  EXPECT_EQ(heap.stats().spoiled_copies, 0U);
}

// The pointer has no hold, and is in no claim by the time that the collector looks.
TEST_P(SteeredLongScopes, MayGiveAPointerToAnObjectThatAnotherThreadIsBuilding) {
  if (!moves()) GTEST_SKIP() << "nothing moves";
  struct Waiting : Node {
    explicit Waiting(const std::function<void(Node*)>& meanwhile) { meanwhile(this); }
  };
  const Root<Node> given = make_rooted<Node>(1U);
  Root<Node> unbuilt;
  std::atomic<bool> is_given = false;
  SteeredThread collector = steer_compaction(heap);
  const auto build = [&] {
    const Scope scope;
    const Node* built = make<Waiting>([&](Node* self) {
      unbuilt = self;
      wait_until(
          [&] { return is_given && (collector.has_arrived() || detail::is_renewal_wanted()); });
      const Unscoped outside;
      wait_until([&] { return collector.has_arrived(); });
      collector.finish();
    });
    EXPECT_EQ(built->next.get(), given.get());
  };

  collector.run_to(Point::swept);
  std::thread builder;
  {
    const LongScope scope;
    Node* pointer = given.get();
    {
      const Unscoped outside;
      collector.run_to(Point::older_scopes_ended);
    }
    builder = std::thread(build);
    wait_until([&] { return unbuilt.get() != nullptr; });
    unbuilt->next = pointer;
  }
  collector.head_for(Point::evacuation_over);
  is_given = true;
  builder.join();
}

void allocate_for_ever() {
  while (true) make_array<char>(kMiB);
}

using LongScopeAndHeap = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, LongScopeAndHeap, every_plan(), mode_name);

TEST_P(LongScopeAndHeap, AWaitForMemoryEndsIfTheCollectorIsHeldUp) {
  Options impatient = options(8 * kMiB);
  impatient.max_admission_wait = std::chrono::milliseconds(1);
  const Heap heap(impatient);
  const Scope holds_up_the_collector;
  std::thread([] {
    const LongScope scope;
    EXPECT_TRUE(throws<std::bad_alloc>("another thread's Scope", allocate_for_ever));
  }).join();
}

TEST_P(LongScopeAndHeap, ItSaysAtTheCapThatItIsInsideAScope) {
  const Heap heap(options(8 * kMiB));
  const Scope outer;
  const LongScope scope;
  EXPECT_TRUE(throws<std::bad_alloc>("it is inside a Scope", allocate_for_ever));
}

TEST_P(LongScopeAndHeap, TheHeapEndsAfterIt) {
  std::optional<Heap> heap(options());
  std::thread ending;
  {
    const LongScope scope;
    make<Mortal>(deaths);
    ending = std::thread([&] { heap.reset(); });
    wait_until([] { return detail::Runtime::current().is_ending(); });
    wait_until_a_grace_period_waits();
    safepoint();
    make_array<char>(kMiB);
    EXPECT_EQ(deaths, 0);
  }
  ending.join();
  EXPECT_EQ(deaths, 1);
}

TEST_P(LongScopeAndHeap, TheHeapEndsAfterItEvenIfItIsInAPoll) {
  std::optional<Heap> heap(options());
  SteeredThread polling(Point::between_sections, [this] {
    const LongScope scope;
    const Root<Mortal> kept = make<Mortal>(deaths);
    detail::this_thread.admission_is_due = true;
    safepoint();
    EXPECT_NE(kept.get(), nullptr);
    EXPECT_EQ(deaths, 0);
  });
  SteeredThread ending(Point::cycle_over, [&] { heap.reset(); });
  ending.run_to(Point::cycle_over);
  polling.finish();
  ending.finish();
  EXPECT_EQ(deaths, 1);
}

}  // namespace tandem::test::long_scope_test
