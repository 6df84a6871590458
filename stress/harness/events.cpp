#include "stress/harness/events.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <utility>

namespace tandem::stress {
namespace {

// The compiler's own spelling, from "... [with Point ThePoint = Point::swept; ...]", so that a new
// Point needs no entry here.
template <Point ThePoint>
constexpr std::string_view spelling() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view rest = signature.substr(signature.rfind("Point::") + 7);
  return rest.substr(0, rest.find_first_of(";]"));
}

template <std::size_t... Index>
constexpr auto spell_all(std::index_sequence<Index...> /*indices*/) {
  return std::array{spelling<static_cast<Point>(Index)>()...};
}

constexpr auto kNames = spell_all(std::make_index_sequence<kPointCount>());

struct alignas(std::uint64_t) Event {
  std::uint32_t microseconds;  // it wraps; only differences count
  std::uint32_t thread : 24;
  Point point : 8;
};

struct Log {
  std::atomic<std::size_t> count;
  std::array<std::atomic<Event>, 24> events;
};

std::array<Log, 2> logs{};  // by Role, so that busy mutators do not push out the collector

std::uint32_t microseconds_now() {
  return static_cast<std::uint32_t>(std::chrono::steady_clock::now().time_since_epoch() /
                                    std::chrono::microseconds(1));
}

void print(const char* whose, const Log& log) {
  static_cast<void>(std::fprintf(stderr, "recent events of %s:\n", whose));
  const std::size_t end = log.count.load(std::memory_order_relaxed);
  for (std::size_t at = end - std::min(end, log.events.size()); at < end; ++at) {
    const Event event = log.events[at % log.events.size()].load(std::memory_order_relaxed);
    const std::string_view name = name_of(event.point);
    static_cast<void>(std::fprintf(stderr, "  %9u us ago  thread %u  %.*s\n",
                                   microseconds_now() - event.microseconds, event.thread,
                                   static_cast<int>(name.size()), name.data()));
  }
}

}  // namespace

std::string_view name_of(Point point) { return kNames[index_of(point)]; }

void log_event(Role role, Point point) {
  static thread_local const auto thread = static_cast<std::uint32_t>(gettid());
  Log& log = logs[static_cast<std::size_t>(role)];
  log.events[log.count.fetch_add(1, std::memory_order_relaxed) % log.events.size()].store(
      {microseconds_now(), thread & 0xffffff, point}, std::memory_order_relaxed);
}

void print_recent_events() {
  print("the collector", logs[static_cast<std::size_t>(Role::collector)]);
  print("the mutators", logs[static_cast<std::size_t>(Role::mutator)]);
}

}  // namespace tandem::stress
