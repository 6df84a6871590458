#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "latency/report/figures.h"
#include "latency/report/report.h"
#include "latency/report/text.h"

namespace tandem::latency {
namespace {

// A line for each row that `describe` gives cells for; nothing at all if there is none.
std::string section(std::string_view title, std::span<const Row> rows, Cells headings,
                    const std::function<Cells(const Row&, const Figures&)>& describe) {
  headings.insert(headings.begin(), {"workload", "manager"});
  std::vector<Cells> lines = {headings};
  for (const Row& row : rows) {
    Cells cells = describe(row, medians_of(row));
    if (cells.empty()) continue;
    if (row.failure) cells = {"FAILED"};
    cells.insert(cells.begin(), {std::string(row.workload().name), std::string(row.manager->name)});
    lines.push_back(cells);
  }
  return lines.size() == 1 ? "" : fmt::format("{}\n{}\n", title, table_text(lines, 2));
}

std::string own_max_text(const Row& row, const Figures& figures) {
  if (figures.own_max_us > 0) return duration_text(figures.own_max_us);
  return fmt::format("<{:g}us", to_micros(row.spec.window.stall_threshold));
}

std::string latency_section(std::span<const Row> rows) {
  return section(
      "Latency by the wall clock. 'ratio' is the rate over jemalloc's; CPU is in cores, peak RSS "
      "in MiB.",
      rows,
      {"ops/s", "ratio", "p50", "p99", "p99.9", "p99.99", "max", "own max", "CPU", "CPU/op", "RSS"},
      [&](const Row& row, const Figures& figures) -> Cells {
        return {
            count_text(figures.operations_per_second),
            row.spec.window.rate != 0 ? "open" : decimal_text(rate_against_jemalloc(rows, row), 2),
            duration_text(figures.p50_us),
            duration_text(figures.p99_us),
            duration_text(figures.p99_9_us),
            duration_text(figures.p99_99_us),
            duration_text(figures.max_us),
            own_max_text(row, figures),
            decimal_text(figures.cpu_cores, 2),
            duration_text(figures.cpu_per_operation_us),
            decimal_text(figures.peak_rss_mib, 0)};
      });
}

std::string stall_section(std::span<const Row> rows) {
  return section(
      "Stalls. Own time is on the CPU or in a voluntary wait; the rest is the machine's. MMU "
      "counts "
      "own stalls.",
      rows,
      {"stalls", "own", "own sum", "own max", "machine max", "MMU 1ms", "10ms", "100ms", "1s",
       "GCs"},
      [](const Row& row, const Figures& figures) -> Cells {
        return {count_text(figures.stalls),
                count_text(figures.own_stalls),
                duration_text(figures.own_total_us),
                own_max_text(row, figures),
                duration_text(figures.machine_max_us),
                decimal_text(figures.own_mmu_1ms, 2),
                decimal_text(figures.own_mmu_10ms, 2),
                decimal_text(figures.own_mmu_100ms, 2),
                decimal_text(figures.own_mmu_1s, 2),
                count_text(figures.collections)};
      });
}

std::string move_section(std::span<const Row> rows) {
  return section("Moves that finished while the array was being written.", rows,
                 {"seconds", "moves", "spoiled", "history entries", "brake waits"},
                 [](const Row& row, const Figures& figures) -> Cells {
                   if (!row.workload().moves_array()) return {};
                   return {decimal_text(figures.window_seconds, 1), count_text(figures.large_moves),
                           count_text(figures.spoiled_copies), count_text(figures.history_entries),
                           count_text(figures.brake_waits)};
                 });
}

std::string memory_section(std::span<const Row> rows) {
  return section("Memory in MiB: at the end of the window, and after a request to give it back.",
                 rows, {"live data", "RSS unasked", "RSS after request"},
                 [](const Row& row, const Figures& figures) -> Cells {
                   if (!row.workload().fragments()) return {};
                   return {decimal_text(figures.live_mib, 0), decimal_text(figures.end_rss_mib, 0),
                           decimal_text(figures.released_rss_mib, 0)};
                 });
}

std::string verdict(std::span<const Row> rows) {
  std::string text;
  bool failed = false;
  for (const Row& row : rows) {
    const std::string name = fmt::format("{} on {}", row.workload().name, row.manager->name);
    if (row.failure) {
      failed = true;
      text += fmt::format("FAILED: {}: {}\n", name, *row.failure);
    } else if (const std::uint64_t unserved = merged_recording(row).unserved; unserved > 0) {
      text += fmt::format("{} could not keep up: {} operations that were due never ran.\n", name,
                          unserved);
    }
  }
  return failed ? text : text + "Every run finished and passed its checks.\n";
}

}  // namespace

std::string goals_text(std::span<const Goal> goals) {
  std::vector<Cells> lines = {{"workload", "figure", "measured", "goal"}};
  for (const Goal& goal : goals) {
    lines.push_back(
        {goal.workload, goal.figure,
         std::isnan(goal.measured) ? "none" : fmt::format("{:.4g}", goal.measured),
         fmt::format("{} {:.4g}", goal.bound == Bound::at_least ? ">=" : "<=", goal.limit),
         goal.met() ? "met" : "MISSED"});
  }
  return lines.size() == 1 ? "" : fmt::format("Tandem's goals.\n{}\n", table_text(lines, 2));
}

std::string summary_text(std::span<const Row> rows, const Findings& findings) {
  std::string notes;
  for (const std::string& note : findings.notes) notes += note + '\n';
  return latency_section(rows) + stall_section(rows) + move_section(rows) + memory_section(rows) +
         goals_text(findings.goals) + notes + verdict(rows);
}

}  // namespace tandem::latency
