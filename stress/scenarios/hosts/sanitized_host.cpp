// sanitized_host CASE: a user's program, built with a sanitizer against the ordinary library.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "collector/testing/only_requested_cycles.h"
#include "stress/scenarios/workload.h"

namespace tandem::scenarios {
namespace {

struct Account {
  Member<Link> history;
  std::string owner = std::string(100, 'x');
  ~Account() {
    if (!is_chain(history.get(), 1, 3)) std::abort();
  }
  void visit(Visitor& visitor) const { visitor(history); }
};

// Plain writes to objects that move between Scopes, short-lived threads, Pins and destructors.
void keep_accounts(const std::stop_token& stop) {
  Root<Link> counter;
  Root<Words> tally;
  {
    const Scope scope;
    counter = make<Link>();
    tally = make_array<std::uint64_t>(4096);
  }
  for (std::uint64_t count = 0; !stop.stop_requested(); ++count) {
    std::jthread([&] {
      Pin<Words> pin;
      {
        const Scope scope;
        if (counter->value++ != count) std::abort();
        const auto view = tally->write(count % 4096, 1);
        if (view[0]++ != count / 4096) std::abort();
        make<Account>(make_chain(1, 3));
        make_chain(0, 20);
        pin = Pin(make_pattern(count, count % 2 == 0 ? 64 : 8 * kKiB));
      }
      if (pin.data()[1] != count + 1) std::abort();
    }).join();
  }
}

int work(Heap& heap) {
  Traffic traffic(2);
  const std::jthread accountant(keep_accounts);
  for (int round = 0; round < 6; ++round) {
    traffic.wait_for_steps(1500);
    heap.compact();
  }
  std::printf("moved: %s\n", heap.stats().objects_moved > 0 ? "yes" : "no");
  return traffic.stop() == 0 ? 0 : 3;
}

// Two threads write one field with nothing to order them.
int race() {
  Root<Link> link;
  const Scope scope;
  link = make<Link>();
  std::atomic<bool> has_written = false;
  const std::jthread other([&] {
    const Scope inner;
    link->value = 1;
    has_written.store(true, std::memory_order_relaxed);
    while (has_written.load(std::memory_order_relaxed)) std::this_thread::yield();
  });
  while (!has_written.load(std::memory_order_relaxed)) std::this_thread::yield();
  link->value = 2;
  has_written.store(false, std::memory_order_relaxed);
  return 0;
}

// FATE is rewound, freed or moved, with "-body" for the elements of a large array.
int use_after_scope(Heap& heap, std::string_view fate) {
  const test::OnlyRequestedCycles quiet(heap);  // later ones would use the memory again
  Root<Words> neighbour;                        // keeps the region in use
  Root<Words> root;
  const volatile std::uint64_t* stale = nullptr;
  {
    const Scope scope;
    const std::size_t bytes = fate.ends_with("-body") ? 8 * kKiB : 64;
    neighbour = make_pattern(0, bytes);
    Words* words = make_pattern(0, bytes);
    if (fate != "rewound") root = words;
    const auto view = words->read();
    stale = view.data();
  }
  if (fate == "rewound") return static_cast<int>(*stale);
  if (fate.starts_with("freed")) root.reset();
  if (root) {
    heap.compact();
  } else {
    heap.collect();
  }
  return static_cast<int>(*stale);
}

}  // namespace
}  // namespace tandem::scenarios

// Naming the frames of a report takes longer than all the rest.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "symbolize=0"; }
extern "C" const char* __tsan_default_options() { return "symbolize=0"; }
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  tandem::Heap heap({.max_heap_bytes = 32 * tandem::scenarios::kMiB,
                     .max_admission_wait = std::chrono::hours(1)});
  const std::string_view name = argv[1];
  if (name == "work") return tandem::scenarios::work(heap);
  if (name == "race") return tandem::scenarios::race();
  return tandem::scenarios::use_after_scope(heap, name);
}
