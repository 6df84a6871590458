// tandem-quanta: how long a busy thread loses its core to Tandem's, when they have only one between
// them. Each row gives one part of a cycle much to do, so a loop that never gives way shows.

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "latency/report/text.h"
#include "tandem/tandem.h"
#include "tandem/weak_map.h"

namespace tandem::latency {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr std::size_t kMany = 1'000'000;
constexpr std::size_t kRuns = 3;

// Threads that start later, Tandem's among them, inherit this.
void stay_on_one_core() {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
    throw std::system_error(errno, std::generic_category(), "sched_setaffinity");
  }
}

// The longest turn of a loop that calls `step`, until `task` has ended on another thread.
Milliseconds longest_turn(const std::function<void()>& task, const std::function<void()>& step) {
  std::atomic<bool> is_done = false;
  Clock::time_point last = Clock::now();
  const std::jthread thread([&] {
    task();
    is_done = true;
  });
  Clock::duration longest{};
  while (!is_done) {
    step();
    const Clock::time_point now = Clock::now();
    longest = std::max(longest, now - std::exchange(last, now));
  }
  return longest;
}

// The second cycle frees what the first has moved, and what has been destroyed.
Milliseconds during_cycles(Heap& heap, const std::function<void()>& step = [] {}) {
  const auto cycles = [&] {
    heap.collect();
    heap.drain_finalizers();
    heap.collect();
  };
  return longest_turn(cycles, [&] {
    const Scope scope;
    step();
  });
}

void repeat_in_scopes(std::size_t count, const std::function<void(std::size_t)>& function) {
  for (std::size_t index = 0; index < count; ++index) {
    const Scope scope;
    function(index);
  }
}

// Its elements are made in a scattered order.
template <class Element, class Make>
Root<Array<Element>> make_shelf(Heap& heap, std::size_t count, Make make_one) {
  constexpr std::size_t kPrimeStride = 7919;
  Root<Array<Element>> shelf;
  repeat_in_scopes(1, [&](std::size_t /*index*/) { shelf = make_array<Element>(count); });
  repeat_in_scopes(count, [&](std::size_t index) {
    const Element element = make_one();
    shelf->set(index * kPrimeStride % count, element);
  });
  heap.collect();
  return shelf;
}

struct Link {
  void visit(Visitor& visitor) const { visitor(next); }

  Member<Link> next;
  std::array<std::uint64_t, 2> payload{};
};

struct Mortal {
  void visit(Visitor& visitor) const { visitor(next, previous); }

  Member<Mortal> next;
  Member<Mortal> previous;
  std::string name;  // so that it has a destructor
};

Milliseconds with_nothing(Heap& /*heap*/) {
  return longest_turn([] { std::this_thread::sleep_for(std::chrono::milliseconds(500)); }, [] {});
}

Milliseconds with_objects_to_mark(Heap& heap) {
  const auto shelf = make_shelf<Member<Link>>(heap, kMany, [] { return make<Link>(); });
  return during_cycles(heap);
}

// Past half of the cap, the soft references are ranked by their last use.
Milliseconds with_soft_references(Heap& heap) {
  const auto shelf = make_shelf<SoftMember<Link>>(heap, kMany, [] { return make<Link>(); });
  heap.set_max_heap_bytes(160 * kMany);
  return during_cycles(heap);
}

template <class T>
Milliseconds after_thinning(Heap& heap, std::size_t count, const std::function<T*()>& make_one) {
  const auto shelf = make_shelf<Member<T>>(heap, count, make_one);
  repeat_in_scopes(count, [&](std::size_t index) {
    if (index % 3 != 0) shelf->set(index, nullptr);
  });
  return during_cycles(heap);
}

Milliseconds with_objects_to_move(Heap& heap) {
  return after_thinning<Link>(heap, 4 * kMany, [] { return make<Link>(); });
}

Milliseconds with_bodies_to_move(Heap& heap) {
  return after_thinning<Array<char>>(heap, kMany / 10, [] { return make_array<char>(5000); });
}

Milliseconds with_dead_keys(Heap& heap) {
  Root<WeakMap<Link, Link>> map;
  repeat_in_scopes(1, [&](std::size_t /*index*/) { map = make<WeakMap<Link, Link>>(); });
  auto keys = make_shelf<Member<Link>>(heap, kMany / 2, [&] {
    Link* key = make<Link>();
    map->set(key, make<Link>());
    return key;
  });
  return during_cycles(heap, [&] { keys = nullptr; });
}

// The objects form one cycle, and the first has `executor`, if there is one.
Milliseconds with_dead_list(Heap& heap, const Executor* executor) {
  Root<Mortal> head;
  repeat_in_scopes(kMany, [&](std::size_t index) {
    Mortal* added = executor != nullptr && index == 0 ? make_on<Mortal>(*executor) : make<Mortal>();
    added->next = head;
    if (head) head->previous = added;
    head = added;
  });
  heap.collect();
  return during_cycles(heap, [&] { head = nullptr; });
}

Milliseconds with_one_executor(Heap& heap) { return with_dead_list(heap, nullptr); }

Milliseconds with_two_executors(Heap& heap) {
  const Executor at_once = heap.add_executor([](const std::function<void()>& task) { task(); });
  return with_dead_list(heap, &at_once);
}

Milliseconds with_claims(Heap& heap) {
  const auto shelf = make_shelf<Member<Link>>(heap, kMany, [] { return make<Link>(); });
  const LongScope scope;
  std::vector<Link*, ScannedAllocator<Link*>> links(kMany);
  for (std::size_t index = 0; index < kMany; ++index) links[index] = shelf->get(index);
  const Unscoped pause;
  return during_cycles(heap);
}

// Young objects go into old slots, among enough garbage that the nursery pays.
Milliseconds with_remembered_slots(Heap& heap) {
  const auto shelf = make_shelf<Member<Link>>(heap, 8 * kMany, [] { return make<Link>(); });
  std::minstd_rand random(1);
  Root<Array<char>> garbage;
  return longest_turn([] { std::this_thread::sleep_for(std::chrono::seconds(1)); },
                      [&] {
                        const Scope scope;
                        shelf->set(random() % shelf->size(), make<Link>());
                        garbage = make_array<char>(200);
                      });
}

// The keys form a list, so the walk meets the WeakMap's entries first, and in a scattered order.
Milliseconds during_walk(Heap& heap, const std::function<void()>& walk) {
  using Map = WeakMap<Link, Array<char>>;
  Root<Map> map;
  Root<Link> keys;
  repeat_in_scopes(1, [&](std::size_t /*index*/) { map = make<Map>(); });
  repeat_in_scopes(kMany / 4, [&](std::size_t /*index*/) {
    keys = make<Link>(keys.get());
    map->set(keys.get(), make_array<char>(1000));
  });
  heap.collect();
  return longest_turn(walk, [] { const Scope scope; });
}

Milliseconds with_census(Heap& heap) {
  return during_walk(heap, [&] { static_cast<void>(heap.census()); });
}

Milliseconds with_fruitless_search(Heap& heap) {
  return during_walk(heap, [&] { static_cast<void>(heap.path_to_any("NoSuchType")); });
}

// A fault on a huge page cannot be divided, and may hide the rest. So each row runs without them
// too.
Cells row(const std::string& name, Milliseconds (*measure)(Heap&)) {
  const auto median_with = [&](bool huge_pages) {
    std::array<Milliseconds, kRuns> longest{};
    for (Milliseconds& turn : longest) {
      Heap heap({.max_heap_bytes = std::size_t{2} << 30, .huge_pages = huge_pages});
      turn = measure(heap);
    }
    std::ranges::sort(longest);
    return decimal_text(longest[kRuns / 2].count(), 2);
  };
  return {name, median_with(true), median_with(false)};
}

}  // namespace
}  // namespace tandem::latency

int main() {
  namespace latency = tandem::latency;
  latency::stay_on_one_core();
  const std::vector<latency::Cells> lines{
      {"a cycle with", "longest stall, ms", "with no huge pages"},
      latency::row("(no cycle)", latency::with_nothing),
      latency::row("objects to mark", latency::with_objects_to_mark),
      latency::row("objects to move", latency::with_objects_to_move),
      latency::row("bodies to move", latency::with_bodies_to_move),
      latency::row("soft references to rank", latency::with_soft_references),
      latency::row("dead keys of a WeakMap", latency::with_dead_keys),
      latency::row("a dead cycle with destructors", latency::with_one_executor),
      latency::row("the same, with two executors", latency::with_two_executors),
      latency::row("a LongScope's pointers", latency::with_claims),
      latency::row("old slots with young objects", latency::with_remembered_slots),
      latency::row("(a census)", latency::with_census),
      latency::row("(a search for a path)", latency::with_fruitless_search)};
  fmt::print("{}", latency::table_text(lines, 1));
}
