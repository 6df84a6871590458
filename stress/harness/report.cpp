#include "stress/harness/report.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <csignal>
#include <cstdio>

#include "stress/harness/events.h"

namespace tandem::stress {
namespace {

// Set before any other thread starts.
std::uint64_t run_seed = 0;
unsigned stall_limit = 0;

// Relaxed atomic characters, since any thread may fail while the main thread rewrites them.
std::array<std::atomic<char>, 200> circumstances{};
std::string main_circumstances;

void on_signal(int signal) {
  switch (signal) {
    case SIGALRM: fail("stalled: nothing moved on within the stall limit");
    case SIGABRT: fail("crashed: abort(); its reason is above");
    default: fail("crashed: a bad address or instruction");
  }
}

}  // namespace

void start_reporting(std::uint64_t seed, unsigned stall_seconds) {
  run_seed = seed;
  stall_limit = stall_seconds;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGALRM}) {
    static_cast<void>(std::signal(signal, on_signal));
  }
  note_progress();
}

void note_progress() { alarm(stall_limit); }

void set_circumstances(const std::string& text) {
  main_circumstances = text;
  set_detail("");
}

void set_detail(const std::string& text) {
  const std::string all = main_circumstances + (text.empty() ? "" : ", ") + text;
  for (std::size_t at = 0; at + 1 < circumstances.size(); ++at) {
    circumstances[at].store(at < all.size() ? all[at] : '\0', std::memory_order_relaxed);
  }
}

// It allocates nothing, so it works after a crash.
void fail(const char* cause) {
  static std::atomic_flag is_failing;
  while (is_failing.test_and_set()) pause();

  std::array<char, circumstances.size()> during{};
  for (std::size_t at = 0; at < during.size(); ++at) {
    during[at] = circumstances[at].load(std::memory_order_relaxed);
  }
  static_cast<void>(std::fprintf(stderr, "FAILED: %s\n  seed %" PRIu64 ", thread %d, %s\n", cause,
                                 run_seed, gettid(), during.data()));
  print_recent_events();
  _exit(1);
}

void fail_on_mismatch(const char* what, std::uint64_t found, std::uint64_t expected) {
  std::array<char, 200> cause{};
  static_cast<void>(std::snprintf(cause.data(), cause.size(),
                                  "%s is %#" PRIx64 ", and should be %#" PRIx64, what, found,
                                  expected));
  fail(cause.data());
}

}  // namespace tandem::stress

// A sanitizer's finding ends in abort(), and so in the same report.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
extern "C" const char* __asan_default_options() { return "abort_on_error=1"; }
extern "C" const char* __ubsan_default_options() { return "halt_on_error=1:abort_on_error=1"; }
extern "C" const char* __tsan_default_options() { return "halt_on_error=1:abort_on_error=1"; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
