// tandem-growth: how long one insertion can stall while a container grows.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "latency/growth/subjects.h"
#include "latency/report/text.h"

namespace tandem::latency::growth {
namespace {

constexpr std::uint64_t kFullSize = 50'000'000;
constexpr double kStallGoal = 100;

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

void print_goal(const char* claim, double ratio, double goal) {
  fmt::print("{}: {:.2f} times; the goal of {} is {}\n", claim, ratio, goal,
             ratio >= goal ? "met" : "MISSED");
}

void run(std::uint64_t elements) {
  const Result vector = grow_vector(elements);
  const Result map = grow_hash_map(elements);
  const Result concurrent = grow_concurrent_map(elements);
  const Result control = run_control(map.insertions.elapsed);
  const Result std_vector = grow_std_vector(elements);
  const Result std_map = grow_unordered_map(elements);

  fmt::print("{}", table_text({{"container", "worst own stall", "own stalls", "p99.99", "max",
                                "insertions/s", "look-up ns"},
                               row("control", control),
                               row("std::vector", std_vector),
                               row("Vector", vector),
                               row("std::unordered_map", std_map),
                               row("HashMap", map),
                               row("ConcurrentMap", concurrent)},
                              1));
  if (elements < kFullSize) return;
  print_goal("\nVector's worst stall is below std::vector's",
             worst_own_micros(std_vector) / worst_own_micros(vector), kStallGoal);
  print_goal("HashMap's worst stall is below std::unordered_map's",
             worst_own_micros(std_map) / worst_own_micros(map), kStallGoal);
  print_goal("ConcurrentMap's worst stall is below std::unordered_map's",
             worst_own_micros(std_map) / worst_own_micros(concurrent), kStallGoal);
  const auto speed = [&](const Result& result) {
    return std_map.look_up_nanos.value_or(0) / result.look_up_nanos.value_or(1);
  };
  print_goal("HashMap looks up as fast as std::unordered_map", speed(map), 1);
  print_goal("ConcurrentMap looks up as fast as std::unordered_map", speed(concurrent), 1);
}

}  // namespace
}  // namespace tandem::latency::growth

int main(int argc, char** argv) try {
  std::uint64_t elements = tandem::latency::growth::kFullSize;
  CLI::App app("Grows Tandem's containers and the standard ones, and reports their worst stalls.");
  app.add_option("--elements", elements, "How many to insert; each needs up to 160 bytes")
      ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{UINT32_MAX}))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  tandem::latency::growth::run(elements);
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "tandem-growth: %s\n", error.what());
  return 1;
}
