// exiting_host static|local WAY running|POINT: ends with status 42, in the middle of its work.

#include <unistd.h>

#include <cstdlib>
#include <latch>
#include <string>
#include <string_view>

#include "collector/testing/breakpoint.h"
#include "stress/scenarios/workload.h"

namespace tandem::scenarios {
namespace {

constexpr int kStatus = 42;

Root<Link> static_chain;
Root<Words> static_words;

// What must stay in use to the very end. A sanitizer finds it here, and sees no leak.
Traffic* volatile endless_traffic;
detail::Breakpoint* volatile endless_breakpoint;

// Built before the Heap, and so destroyed after it.
struct LastWords {
  Root<Link> copy;
  ~LastWords() {
    copy = static_chain;
    if (endless_traffic != nullptr) endless_traffic->wait_for_steps(steps);
  }
  std::size_t steps = 0;
} last_words;

std::latch first_destructor_started(1);
std::latch statics_are_going(1);
std::atomic<int> destructors_started;

struct Straggler {
  ~Straggler() {
    if (++destructors_started > 1) _exit(1);
    first_destructor_started.count_down();
    statics_are_going.wait();
  }
};

// Built after the Heap, as a logger is at its first use.
struct LateStatic {
  Heap& heap;
  ~LateStatic() {
    statics_are_going.count_down();
    heap.drain_finalizers();
  }
};

[[noreturn]] void exit_with_backlog(Heap& heap) {
  static const LateStatic late{heap};
  {
    const Scope scope;
    for (int i = 0; i < 10; ++i) make<Straggler>();
  }
  std::thread([&heap] { heap.collect(); }).detach();
  first_destructor_started.wait();
  std::exit(kStatus);
}

int run(Heap& heap, bool outlives_main, std::string_view way, const std::string& moment) {
  if (way == "exit-with-backlog") exit_with_backlog(heap);
  {
    const Scope scope;
    static_chain = make_chain(1, 1000);
    static_words = make_pattern(2, 256 * kKiB);
  }
  // A Heap that main() destroys waits for its cycle, and no thread may be using it.
  const bool is_destroyed = !outlives_main && way == "return";
  if (moment == "running") {
    if (!is_destroyed) {
      endless_traffic = new Traffic(2);
      last_words.steps = 2000;
    }
    churn(8 * kMiB);
  } else {
    endless_breakpoint = new detail::Breakpoint(static_cast<detail::Point>(std::stoi(moment)));
    std::thread requester([&heap] { heap.compact(); });
    endless_breakpoint->wait_until_hit();
    if (is_destroyed) {
      endless_breakpoint->resume();
      requester.join();
    } else {
      requester.detach();
    }
  }

  if (way == "exit") std::exit(kStatus);
  if (way == "exit-in-scope") {
    const Scope scope(no_wait);
    std::exit(kStatus);
  }
  if (way == "exit-on-new-thread") std::thread([] { std::exit(kStatus); }).join();
  return kStatus;
}

}  // namespace
}  // namespace tandem::scenarios

// Otherwise ThreadSanitizer adds a second to each exit.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char* __tsan_default_options() { return "atexit_sleep_ms=0"; }

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const tandem::Options options{.max_heap_bytes = 256 * tandem::scenarios::kMiB};
  if (std::string_view(argv[1]) == "static") {
    static tandem::Heap heap(options);
    return tandem::scenarios::run(heap, true, argv[2], argv[3]);
  }
  tandem::Heap heap(options);
  return tandem::scenarios::run(heap, false, argv[2], argv[3]);
}
