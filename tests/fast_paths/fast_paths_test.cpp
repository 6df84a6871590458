// How many instructions a mutator runs in each state of the collector, as g++ -O2 compiles them.
// A count includes any stack frame that the path makes its function set up, but not the return.

#include <gtest/gtest.h>

#include <cstdio>
#include <optional>
#include <thread>

#include "collector/pacing/cycle_signals.h"
#include "collector/runtime/runtime.h"
#include "collector/testing/breakpoint.h"
#include "tandem/tandem.h"
#include "tests/fast_paths/count.h"

// noipa keeps each function as its callers would see it from another file.
#pragma GCC diagnostic ignored "-Wattributes"  // clang-tidy does not know it
#define COUNTED [[gnu::section("counted_code"), gnu::noipa]]

namespace tandem::fast_paths {
namespace {

struct Bound {
  int x86_64;
  int aarch64;
};

#ifdef __aarch64__
constexpr int Bound::* kThisProcessor = &Bound::aarch64;
#else
constexpr int Bound::* kThisProcessor = &Bound::x86_64;
#endif

struct Node {
  Member<Node> next;

  void visit(Visitor& visitor) const { visitor(next); }
};

COUNTED void do_nothing(void* /*first*/, void* /*second*/) {}
COUNTED void run_five_nops() { asm volatile("nop\nnop\nnop\nnop\nnop"); }
[[gnu::noipa]] void slow_path() { asm volatile(".rept 50\nnop\n.endr"); }
COUNTED void jump_out() { slow_path(); }
COUNTED void call_out() {
  slow_path();
  asm volatile("nop");
}

COUNTED Node* allocate() { return make<Node>(); }
COUNTED Node* load(const Node* owner) { return owner->next.get(); }
COUNTED void store(Node* owner, Node* target) { owner->next = target; }
COUNTED Node* follow_twice(const Node* owner) { return owner->next->next; }
COUNTED void open_and_close() { const Scope scope; }

// The instructions that a call of `function` runs beyond those of an empty function.
template <class Result, class... Parameters>
int cost_of(Result (*function)(Parameters...), Node* first = nullptr, Node* second = nullptr) {
  const auto operation = reinterpret_cast<Operation>(reinterpret_cast<void (*)()>(function));
  return count_instructions(operation, first, second) -
         count_instructions(do_nothing, nullptr, nullptr);
}

// The bounds are for g++ 12 as Debian sets it up. Other releases lay code out differently, and
// Ubuntu's hardening adds to every call, so those get a quarter more.
constexpr int allowed(int bound) {
#if __GNUC__ == 12 && !defined(__CET__) && !defined(__SSP_STRONG__)
  return bound;
#else
  return bound + (bound / 4);
#endif
}

void expect_at_most(Bound bound, int instructions, const char* what) {
  std::printf("%3d instructions: %s\n", instructions, what);
  EXPECT_GT(instructions, 0) << what;
  EXPECT_LE(instructions, allowed(bound.*kThisProcessor)) << what;
}

// The bounds of these hold for an optimised library, on the processor where calls are followed.
void expect_call_of_at_most(int bound, int instructions, const char* what) {
  constexpr int kAny = 100'000;
  expect_at_most({.x86_64 = TANDEM_IS_OPTIMISED ? bound : kAny, .aarch64 = kAny}, instructions,
                 what);
}

constexpr Bound kFilteredStore{.x86_64 = 16, .aarch64 = 23};
constexpr Bound kEscapingStore{.x86_64 = 29, .aarch64 = 32};
constexpr Bound kFreshStore{.x86_64 = 10, .aarch64 = 13};

// A Heap that runs only the cycles that a test asks for, with one old object.
class FastPaths : public ::testing::Test {
 public:
  FastPaths(const FastPaths&) = delete;
  FastPaths& operator=(const FastPaths&) = delete;
  ~FastPaths() override { finish_cycle(); }

 protected:
  FastPaths() = default;

  void start(Plan plan) {
    heap_.emplace(Options{.max_heap_bytes = 64 << 20, .plan = plan});
    detail::Runtime::current().heed_pacer(false);
    {
      const Scope scope;
      old_ = make<Node>();
    }
    heap_->collect();
  }

  // Starts a cycle, and keeps it at `point`: by default, where it has marked all that it can.
  void stop_in(void (detail::Runtime::*collect)(),
               detail::Point point = detail::Point::trace_ending) {
    breakpoint_.emplace(point);
    cycle_ = std::thread(collect, &detail::Runtime::current());
    breakpoint_->wait_until_hit();
  }

  // Only after such a cycle does a full trace keep a nursery. A full cycle may take a request away.
  void run_paced_young_cycle() {
    detail::Runtime::current().heed_pacer(true);
    while (heap_->stats().young_cycles == 0) {
      detail::cycle_signals.request_young(detail::CycleCause::nursery);
      std::this_thread::yield();
    }
    detail::Runtime::current().heed_pacer(false);
    heap_->collect();
  }

  void finish_cycle() {
    breakpoint_.reset();
    if (cycle_.joinable()) cycle_.join();
  }

  [[nodiscard]] Node* old() const { return old_.get(); }

  // A Root has known of it, so it is no longer fresh.
  static Node* make_escaped() { return Root(make<Node>()).get(); }

  // These are the same in every state.
  static void expect_fresh_objects_to_be_cheap() {
    Node* fresh = make<Node>();
    // It includes setting the one Member to null.
    expect_at_most({.x86_64 = 12, .aarch64 = 15}, cost_of(allocate), "make");
    expect_at_most(kFreshStore, cost_of(store, fresh, make<Node>()), "fresh in fresh");
  }

 private:
  std::optional<Heap> heap_;
  Root<Node> old_;
  std::optional<detail::Breakpoint> breakpoint_;
  std::thread cycle_;
};

TEST_F(FastPaths, TheCountIsExact) { EXPECT_EQ(cost_of(run_five_nops), 5); }

TEST_F(FastPaths, ASlowPathIsNotMissed) {
  EXPECT_GT(cost_of(jump_out), 50);
  EXPECT_GT(cost_of(call_out), 50);
}

TEST_F(FastPaths, LoadsLookNothingUpOnceWhatMovedIsHealed) {
  start(Plan::moving);
  stop_in(&detail::Runtime::compact, detail::Point::evacuation_over);
  Node* node = nullptr;
  {
    const Scope scope;
    ASSERT_NE(detail::evacuation_flags_in_use.load(), nullptr);
    node = make<Node>();
    node->next = node;
    expect_at_most({.x86_64 = 10, .aarch64 = 11}, cost_of(load, node), "load, after a move");
  }
  finish_cycle();
  const Scope scope;
  node = make<Node>();
  node->next = node;
  expect_at_most({.x86_64 = 4, .aarch64 = 6}, cost_of(load, node), "load");
  expect_at_most({.x86_64 = 11, .aarch64 = 13}, cost_of(follow_twice, node), "two loads");
}

TEST_F(FastPaths, StoresWithNoNursery) {
  start(Plan::moving);
  const Scope scope;
  expect_fresh_objects_to_be_cheap();
  expect_at_most(kFilteredStore, cost_of(store, old(), old()), "old in old");
  expect_at_most(kFilteredStore, cost_of(store, make<Node>(), old()), "old in fresh");
  expect_at_most(kEscapingStore, cost_of(store, old(), make<Node>()), "fresh in old");
}

TEST_F(FastPaths, StoresWithANursery) {
  start(Plan::generational);
  const Scope scope;
  Node* young = make_escaped();
  expect_fresh_objects_to_be_cheap();
  expect_at_most(kFilteredStore, cost_of(store, old(), old()), "old in old");
  expect_at_most(kFilteredStore, cost_of(store, young, old()), "old in young");
  expect_at_most(kFilteredStore, cost_of(store, young, young), "young in young");
  expect_at_most(kFilteredStore, cost_of(store, make<Node>(), young), "young in fresh");
  expect_at_most(kEscapingStore, cost_of(store, young, make<Node>()), "fresh in young");
  old()->next = young;  // the thread takes a slot stream
  expect_call_of_at_most(57, cost_of(store, old(), young), "young in old");
  expect_call_of_at_most(70, cost_of(store, old(), make<Node>()), "fresh in old");
}

TEST_F(FastPaths, StoresInAYoungTrace) {
  start(Plan::generational);
  stop_in(&detail::Runtime::collect_young);
  const Scope scope;
  Node* young = make_escaped();
  expect_fresh_objects_to_be_cheap();
  expect_at_most(kFilteredStore, cost_of(store, old(), old()), "old in old");
  expect_at_most(kFilteredStore, cost_of(store, young, old()), "old in young");
  expect_call_of_at_most(74, cost_of(store, young, young), "marked young in young");
}

TEST_F(FastPaths, StoresInAFullTrace) {
  start(Plan::generational);
  stop_in(&detail::Runtime::collect);
  const Scope scope;
  expect_fresh_objects_to_be_cheap();
  expect_call_of_at_most(62, cost_of(store, old(), old()), "marked in old");
}

TEST_F(FastPaths, StoresInAFullTraceThatHasANursery) {
  start(Plan::generational);
  run_paced_young_cycle();
  stop_in(&detail::Runtime::collect);
  ASSERT_TRUE(detail::current_phase.load().remembers());
  const Scope scope;
  expect_fresh_objects_to_be_cheap();
  expect_call_of_at_most(74, cost_of(store, old(), old()), "marked in old, with a nursery");
}

TEST_F(FastPaths, AScopeThatMakesNothing) {
  start(Plan::generational);
  // A thread's first Scopes latch the phase and settle its account.
  for (int round = 0; round < 100; ++round) open_and_close();
  expect_call_of_at_most(80, cost_of(open_and_close), "a Scope, without liburcu");
}

}  // namespace
}  // namespace tandem::fast_paths
