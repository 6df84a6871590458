// tandem-growth: how long one insertion can stall while a container grows, and what a look-up
// costs.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "latency/growth/look_ups.h"
#include "latency/growth/subjects.h"
#include "latency/report/goal.h"
#include "latency/report/text.h"

namespace tandem::latency::growth {
namespace {

constexpr std::uint64_t kFullSize = 50'000'000;
constexpr double kStallGoal = 100;
// For the time of a look-up, over std::unordered_map's.
constexpr double kHashMapGoal = 1;
constexpr double kConcurrentMapGoal = 2;

// With no stall, all that is known is that the worst was below the threshold.
double worst_own_micros(const Result& result) {
  return to_micros(std::max(result.insertions.own_stalls.max(), kStallThreshold));
}

Cells row(const std::string& name, const Result& result) {
  const Recording& seen = result.insertions;
  return {name,
          (seen.own_stalls.count() == 0 ? "<" : "") + duration_text(worst_own_micros(result)),
          std::to_string(seen.own_stalls.count()),
          duration_text(to_micros(seen.latency.quantile(0.9999))),
          duration_text(to_micros(seen.latency.max())),
          count_text(seen.operations_per_second),
          decimal_text(result.look_up_nanos, 1)};
}

void add_look_up_goals(std::vector<Goal>& goals, const LookUpTimes& times) {
  const std::string what = fmt::format("{} among {} {} keys, over std::unordered_map's time",
                                       times.hits ? "a hit" : "a miss",
                                       count_text(static_cast<double>(times.entries)), times.keys);
  goals.push_back(
      {"HashMap", what, times.hash_map / times.unordered_map, Bound::at_most, kHashMapGoal});
  goals.push_back({"ConcurrentMap", what, times.concurrent_map / times.unordered_map,
                   Bound::at_most, kConcurrentMapGoal});
}

void compare_look_ups(std::uint64_t elements) {
  std::vector<Cells> lines = {
      {"keys", "look-up ns", "entries", "std::unordered_map", "HashMap", "ConcurrentMap"}};
  std::vector<Goal> goals;
  for (const LookUpTimes& times : time_look_ups(elements)) {
    lines.push_back({std::string(times.keys), times.hits ? "hits" : "misses",
                     std::to_string(times.entries), decimal_text(times.unordered_map, 1),
                     decimal_text(times.hash_map, 1), decimal_text(times.concurrent_map, 1)});
    add_look_up_goals(goals, times);
  }
  fmt::print("{}\n{}", table_text(lines, 2), goals_text(goals));
}

void compare_growth(std::uint64_t elements) {
  const Result vector = grow_vector(elements);
  const Result map = grow_hash_map(elements);
  const Result concurrent = grow_concurrent_map(elements);
  const Result control = run_control(map.insertions.elapsed);
  const Result std_vector = grow_std_vector(elements);
  const Result std_map = grow_unordered_map(elements);

  fmt::print("{}\n", table_text({{"container", "worst own stall", "own stalls", "p99.99", "max",
                                  "insertions/s", "look-up ns"},
                                 row("control", control),
                                 row("std::vector", std_vector),
                                 row("Vector", vector),
                                 row("std::unordered_map", std_map),
                                 row("HashMap", map),
                                 row("ConcurrentMap", concurrent)},
                                1));
  if (elements < kFullSize) return;
  const auto stall_goal = [](const char* name, const Result& ours, const Result& theirs) {
    return Goal{name, "the standard container's worst own stall over its own",
                worst_own_micros(theirs) / worst_own_micros(ours), Bound::at_least, kStallGoal};
  };
  std::vector<Goal> goals = {stall_goal("Vector", vector, std_vector),
                             stall_goal("HashMap", map, std_map),
                             stall_goal("ConcurrentMap", concurrent, std_map)};
  add_look_up_goals(goals, {"integer", elements, true, std_map.look_up_nanos.value_or(0),
                            map.look_up_nanos.value_or(0), concurrent.look_up_nanos.value_or(0)});
  fmt::print("{}", goals_text(goals));
}

}  // namespace
}  // namespace tandem::latency::growth

int main(int argc, char** argv) try {
  std::uint64_t elements = tandem::latency::growth::kFullSize;
  CLI::App app("Grows Tandem's containers and the standard ones, and reports their worst stalls.");
  app.add_option("--elements", elements, "How many to insert; each needs up to 160 bytes")
      ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{UINT32_MAX}))
      ->capture_default_str();
  bool only_look_ups = false;
  app.add_flag("--look-ups", only_look_ups, "Only compare the hash maps' look-ups");
  CLI11_PARSE(app, argc, argv);
  if (!only_look_ups) tandem::latency::growth::compare_growth(elements);
  tandem::latency::growth::compare_look_ups(elements);
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "tandem-growth: %s\n", error.what());
  return 1;
}
