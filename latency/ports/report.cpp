#include "latency/ports/report.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "latency/report/figures.h"
#include "latency/report/goal.h"
#include "latency/report/text.h"

namespace tandem::latency::ports {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, double Cost::*>, 4> kCostFields = {
    {{"cpu_seconds", &Cost::cpu_seconds},
     {"wall_seconds", &Cost::wall_seconds},
     {"peak_rss_mib", &Cost::peak_rss_mib},
     {"collections", &Cost::collections}}};

Figure median_of(const std::vector<Cost>& runs, double Cost::* field) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Cost& run : runs) values.push_back(run.*field);
  return median(std::move(values));
}

Cells table_line(const Comparison& comparison) {
  const LineDiff& edits = comparison.edits;
  Cells cells = {std::string(comparison.program), std::to_string(edits.lines_before),
                 fmt::format("+{} -{}", edits.added, edits.removed)};
  if (edits.lines_before == 0) cells[1] = cells[2] = "-";
  if (comparison.failure) {
    cells.emplace_back("FAILED");
    return cells;
  }
  for (const auto& [field, decimals] :
       {std::pair(&Cost::cpu_seconds, 2), {&Cost::wall_seconds, 2}, {&Cost::peak_rss_mib, 0}}) {
    const Figure before = median_of(comparison.original, field);
    const Figure after = median_of(comparison.ported, field);
    cells.insert(cells.end(), {decimal_text(before, decimals), decimal_text(after, decimals),
                               decimal_text(ratio(after, before), 2)});
  }
  cells.push_back(count_text(median_of(comparison.ported, &Cost::collections)));
  return cells;
}

std::vector<Goal> goals_of(std::span<const Comparison> comparisons) {
  constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();
  constexpr double kMostExtraMib = 16;
  std::vector<Goal> goals;
  double product = 1;
  unsigned factors = 0;
  for (const Comparison& comparison : comparisons) {
    const auto field = comparison.cpu_goal ? &Cost::cpu_seconds : &Cost::peak_rss_mib;
    const double before = median_of(comparison.original, field).value_or(kNoFigure);
    const double after =
        comparison.failure ? kNoFigure : median_of(comparison.ported, field).value_or(kNoFigure);
    const std::string name(comparison.program);
    if (comparison.cpu_goal) {
      goals.push_back(
          {name, "CPU over the original's", after / before, Bound::at_most, *comparison.cpu_goal});
      product *= after / before;
      ++factors;
    } else {
      goals.push_back({name, "peak RSS less the original's, in MiB", after - before, Bound::at_most,
                       kMostExtraMib});
    }
  }
  if (factors == all_programs().size()) {
    goals.push_back({"the ports", "geometric mean of the CPU ratios",
                     std::pow(product, 1.0 / factors), Bound::at_most, 1});
  }
  return goals;
}

Json form_json(const std::vector<Cost>& runs) {
  Json json = {{"median", nullptr}, {"runs", Json::array()}};
  for (const auto& [name, field] : kCostFields) {
    if (!runs.empty()) json["median"][name] = *median_of(runs, field);
    for (std::size_t i = 0; i < runs.size(); ++i) json["runs"][i][name] = runs[i].*field;
  }
  return json;
}

Json comparison_json(const Comparison& comparison) {
  const auto& checksum = comparison.checksum;
  return {{"program", comparison.program},
          {"size", comparison.size},
          {"lines", comparison.edits.lines_before},
          {"lines_added", comparison.edits.added},
          {"lines_removed", comparison.edits.removed},
          {"failure", comparison.failure ? Json(*comparison.failure) : Json()},
          {"checksum", checksum ? Json(fmt::format("{:016x}", *checksum)) : Json()},
          {"original", form_json(comparison.original)},
          {"ported", form_json(comparison.ported)}};
}

}  // namespace

std::string summary_text(std::span<const Comparison> comparisons) {
  std::vector<Cells> lines = {{"program", "lines", "changed", "CPU s", "ported", "ratio", "wall s",
                               "ported", "ratio", "peak RSS MiB", "ported", "ratio", "cycles"}};
  std::string failures;
  for (const Comparison& comparison : comparisons) {
    lines.push_back(table_line(comparison));
    if (!comparison.failure) continue;
    failures += fmt::format("FAILED: {}, {}\n", comparison.program, *comparison.failure);
  }
  return fmt::format("{}\n{}{}", table_text(lines, 1), goals_text(goals_of(comparisons)),
                     failures.empty() ? "Every port gave its original's results.\n" : failures);
}

std::string json_text(std::span<const Comparison> comparisons) {
  Json json = {{"cpus", std::thread::hardware_concurrency()}, {"programs", Json::array()}};
  for (const Comparison& comparison : comparisons) {
    json["programs"].push_back(comparison_json(comparison));
  }
  // A failure may quote an environment value, which need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tandem::latency::ports
