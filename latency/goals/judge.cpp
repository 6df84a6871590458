#include "latency/goals/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "latency/report/figures.h"

namespace tandem::latency {
namespace {

// What a process may keep after compact() whatever its live data.
constexpr double kFixedMib = 32;

// An empty loop shows own stalls this long on a virtual machine, so shorter ones prove nothing.
constexpr double kStallFloorMicros = 100;

std::string_view words_for(Quantity quantity) {
  constexpr std::array kWords = {"rate",
                                 "CPU an operation",
                                 "peak RSS",
                                 "p99.99",
                                 "worst own stall",
                                 "slowest operation, in ms",
                                 "least share of any 2 ms",
                                 "admission waits, in all runs",
                                 "rate of allocation over the sustainable one",
                                 "rate of copying over memcpy's",
                                 "time of a cycle",
                                 "RSS unasked over live data",
                                 "RSS after compact(), less 32 MiB, over live data"};
  return kWords.at(static_cast<std::size_t>(quantity));
}

Figure read_quantity(Quantity quantity, const Row* row) {
  if (row == nullptr) return std::nullopt;
  const Figures medians = medians_of(*row);
  switch (quantity) {
    case Quantity::rate: return medians.operations_per_second;
    case Quantity::cpu: return medians.cpu_per_operation_us;
    case Quantity::peak_rss: return medians.peak_rss_mib;
    case Quantity::slowest_operation: return ratio(medians.max_us, 1000);
    case Quantity::utilisation: return medians.wall_mmu_2ms;
    case Quantity::p99_99: return medians.p99_99_us;
    case Quantity::own_stall:
      // A row with no own stall has only shown that its worst is below the threshold.
      return std::max({medians.own_max_us.value_or(0), to_micros(row->spec.window.stall_threshold),
                       kStallFloorMicros});
    case Quantity::rss_unasked: return ratio(medians.end_rss_mib, medians.live_mib);
    case Quantity::rss_compacted:
      if (!medians.released_rss_mib) return std::nullopt;
      return ratio(std::max(*medians.released_rss_mib - kFixedMib, 0.0), medians.live_mib);
    case Quantity::copy_rate: return ratio(medians.memcpy_us, medians.move_us);
    case Quantity::sustainable_share: return medians.sustainable_share;
    case Quantity::cycle_time: return medians.cycle_us;
    case Quantity::admission_waits: break;
  }
  double waits = 0;
  for (const Measurement& run : row->runs) waits += figures_of(run).admission_waits.value_or(0);
  return waits;
}

// The best figure among the rivals that ran, and whose it is.
std::pair<Figure, std::string_view> best_rival(const Comparison& comparison,
                                               std::span<const Row> rows) {
  std::pair<Figure, std::string_view> best = {std::nullopt, "a peer"};
  for (const std::string_view rival : comparison.rivals) {
    const Figure figure =
        read_quantity(comparison.quantity, find_row(rows, name_of(comparison.baseline), rival));
    const bool higher_wins = comparison.quantity == Quantity::rate;
    if (figure && (!best.first || (figure > best.first) == higher_wins)) best = {figure, rival};
  }
  return best;
}

}  // namespace

std::string name_of(const Trial& trial) {
  constexpr std::array kSuffixes = {"", "@tight", "@uncapped", "@one-core", "@open", "@safe"};
  return std::string(trial.workload) + kSuffixes.at(static_cast<std::size_t>(trial.load));
}

Goal judge(const Comparison& comparison, std::string_view tandem, std::span<const Row> rows) {
  const Quantity quantity = comparison.quantity;
  Figure figure = read_quantity(quantity, find_row(rows, name_of(comparison.trial), tandem));
  std::string words = fmt::format("{}: {}", comparison.row, words_for(quantity));
  if (!comparison.rivals.empty()) {
    const auto [best, rival] = best_rival(comparison, rows);
    figure = ratio(figure, best);
    words += fmt::format(" over {}'s", rival);
  } else if (comparison.baseline != comparison.trial) {
    const std::string baseline = name_of(comparison.baseline);
    figure = ratio(figure, read_quantity(quantity, find_row(rows, baseline, tandem)));
    words += " over that in " + baseline;
  }
  if (tandem != kTandem) words += fmt::format(" ({})", tandem);
  return {name_of(comparison.trial), words,
          figure.value_or(std::numeric_limits<double>::quiet_NaN()), comparison.bound,
          comparison.limit};
}

std::uint64_t half_of_best_rate(std::string_view workload, std::span<const Row> rows) {
  double peers = 0;
  double own = 0;
  for (const Row& row : rows) {
    if (row.workload().name != workload) continue;
    double& best = row.manager->is_tandem() ? own : peers;
    best = std::max(best, medians_of(row).operations_per_second.value_or(0) / row.spec.threads);
  }
  return static_cast<std::uint64_t>(std::max((peers > 0 ? peers : own) / 2, 1.0));
}

std::uint64_t safe_rate(std::string_view workload, std::string_view manager,
                        std::span<const Row> rows) {
  const Row* row = find_row(rows, workload, manager);
  if (row == nullptr) return 1;
  const Figures flat_out = medians_of(*row);
  const double share = std::min(ratio(0.7, flat_out.sustainable_share).value_or(1), 1.0);
  const double rate = share * flat_out.operations_per_second.value_or(0) / row->spec.threads;
  return static_cast<std::uint64_t>(std::max(rate, 1.0));
}

}  // namespace tandem::latency
