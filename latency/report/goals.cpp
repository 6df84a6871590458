#include "latency/report/goals.h"

#include <fmt/core.h>

#include <algorithm>

#include "latency/report/figures.h"

namespace tandem::latency {
namespace {

void add_goals(std::span<const Row> rows, const Row& row, std::vector<Goal>& goals) {
  const Workload& workload = row.workload();
  const Figures figures = medians_of(row);
  const auto add = [&](std::string figure, Figure measured, Bound bound, double limit) {
    if (!measured) return;
    goals.push_back({std::string(workload.name), std::move(figure), *measured, bound, limit});
  };

  if (workload.fragments()) {
    if (workload.family == Family::frag) {
      add("RSS unasked over live data", ratio(figures.end_rss_mib, figures.live_mib),
          Bound::at_most, 1.5);
    }
    add("MiB of RSS after compact(); the goal is 1.25 x live + 32", figures.released_rss_mib,
        Bound::at_most, (1.25 * figures.live_mib.value_or(0)) + 32);
  } else if (workload.moves_array()) {
    add("moves finished, with no write lost", figures.large_moves, Bound::at_least,
        row.spec.threads);
    const std::string_view smallest =
        workload.family == Family::bigmove ? "bigmove-1m" : "bigmove-hot-1m";
    const Row* baseline = find_row(rows, smallest, kTandem);
    if (baseline != nullptr && workload.array_bytes == 1024 * kMiB) {
      add(fmt::format("p99.99 over that of {}", smallest),
          ratio(figures.p99_99_us, medians_of(*baseline).p99_99_us), Bound::at_most, 2);
    }
  } else if (workload.family != Family::chase) {
    add("rate over jemalloc's", rate_against_jemalloc(rows, row), Bound::at_least,
        workload.family == Family::ring ? 0.6 : 1.0);
    const Row* baseline = find_row(rows, workload.name, kJemalloc);
    if (baseline != nullptr && workload.family == Family::cache) {
      add("jemalloc's worst own stall over Tandem's",
          worst_own_stall_us(*baseline) / worst_own_stall_us(row), Bound::at_least, 100);
    }
  }
}

}  // namespace

double worst_own_stall_us(const Row& row) {
  return std::max(medians_of(row).own_max_us.value_or(0),
                  to_micros(row.spec.window.stall_threshold));
}

std::vector<Goal> evaluate_goals(std::span<const Row> rows) {
  std::vector<Goal> goals;
  for (const Row& row : rows) {
    if (row.manager->name == kTandem && !row.failure && row.spec.halvings == 0) {
      add_goals(rows, row, goals);
    }
  }
  return goals;
}

}  // namespace tandem::latency
