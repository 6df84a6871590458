#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "latency/report/figures.h"
#include "latency/report/report.h"

namespace tandem::latency {
namespace {

// The only words that reach the script are the built-in names of workloads and managers.
constexpr std::string_view kPreamble = R"(set terminal pngcairo noenhanced size {},{} font ',10'
set multiplot layout {},{} title \
  'Latency by the wall clock. A dot marks the maximum, and a cross the worst own stall.'
set logscale xy
set grid linetype 1 linecolor rgb '#e4e4e4'
set key top left reverse Left samplen 2
set xrange [1:{}]
set yrange [0.01:{}]
set xtics font ',8' ('0' 1, '90' 1e1, '99' 1e2, '99.9' 1e3, '99.99' 1e4, '99.999' 1e5, \
  '99.9999' 1e6, '99.99999' 1e7, '' 1e8)
set ytics ('10 ns' 0.01, '100 ns' 0.1, '1 us' 1, '10 us' 10, '100 us' 100, '1 ms' 1e3, \
  '10 ms' 1e4, '100 ms' 1e5, '1 s' 1e6, '10 s' 1e7, '100 s' 1e8)
set xlabel 'percentile'
)";

// Okabe and Ito's colours, which colour-blind readers can tell apart, and then some of Paul Tol's.
constexpr std::array<std::string_view, 14> kColours = {
    "#999999", "#e69f00", "#009e73", "#0072b2", "#cc79a7", "#56b4e9", "#d55e00",
    "#000000", "#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#ddcc77"};

// Points (1 / share of operations that are at least this slow, microseconds). The last is the
// maximum.
std::string curve(const Histogram& histogram, std::string& last_point) {
  std::string points;
  const auto total = static_cast<double>(histogram.count());
  double rest = total;
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    const double micros = to_micros(bucket.upper_edge);
    points += fmt::format("{:.6g} {}\n", total / rest, micros);
    rest -= static_cast<double>(bucket.count);
    last_point = fmt::format("{:.6g} {}\n", total / std::max(rest, 1.0), micros);
    points += last_point;
  }
  return points;
}

}  // namespace

std::string plot_script(std::span<const Row> rows) {
  const auto groups = group_by_workload(rows);
  std::map<std::string_view, std::string_view> colours;
  std::string panels;
  double highest = 1e3;
  double most_operations = 1e4;
  for (const std::vector<const Row*>& group : groups) {
    std::string command = fmt::format("set title '{}'\nplot", group.front()->workload().name);
    std::string data;
    for (const Row* row : group) {
      const std::string_view name = row->manager->name;
      const std::string_view colour =
          colours.try_emplace(name, kColours[colours.size() % kColours.size()]).first->second;
      command += fmt::format(
          "{} '-' with lines linewidth 2 linecolor rgb '{}' title '{}',"
          " '-' with points pointtype 7 linecolor rgb '{}' notitle,"
          " '-' with points pointtype 2 pointsize 1.5 linewidth 2 linecolor rgb '{}' notitle",
          data.empty() ? "" : ",", colour, name, colour, colour);
      const Recording recording = merged_recording(*row);
      const Histogram& latency = recording.latency;
      std::string maximum;
      data += curve(latency, maximum);
      // With no own stall, the cross lies below the axes.
      data += fmt::format("e\n{}e\n{} {}\ne\n", maximum, latency.count(),
                          std::max(to_micros(recording.own_stalls.max()), 0.001));
      highest = std::max(highest, to_micros(latency.max()));
      most_operations = std::max(most_operations, static_cast<double>(latency.count()));
    }
    panels += fmt::format("{}\n{}", command, data);
  }
  const std::size_t columns = std::clamp<std::size_t>(groups.size(), 1, groups.size() == 4 ? 2 : 3);
  const std::size_t lines = (groups.size() + columns - 1) / columns;
  return fmt::format(kPreamble, 620 * columns, 40 + (380 * lines), lines, columns,
                     2 * most_operations, 3 * highest) +
         panels + "unset multiplot\n";
}

}  // namespace tandem::latency
