#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "latency/report/figures.h"
#include "latency/report/report.h"
#include "latency/report/text.h"

namespace tandem::latency {
namespace {

constexpr std::array<std::string_view, 8> kBands = {"< 1us",  "< 10us",  "< 100us", "< 1ms",
                                                    "< 10ms", "< 100ms", "< 1s",    ">= 1s"};
constexpr std::size_t kChartsInLine = 3;
constexpr std::size_t kLongestBar = 18;

using BandCounts = std::array<double, kBands.size()>;

BandCounts count_by_band(const Histogram& histogram) {
  BandCounts counts{};
  std::size_t band = 0;
  Nanos limit = std::chrono::microseconds(1);
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    for (; bucket.upper_edge >= limit && band + 1 < kBands.size(); ++band) limit *= 10;
    counts[band] += static_cast<double>(bucket.count);
  }
  return counts;
}

// On a log scale, so that one slow operation shows beside millions of fast ones.
std::string bar(double count) {
  if (count == 0) return "";
  std::string marks(std::min(kLongestBar, 1 + static_cast<std::size_t>(2 * std::log10(count))),
                    '#');
  return marks + ' ' + count_text(count);
}

std::string side_by_side(std::span<const Row* const> rows) {
  std::vector<Cells> lines = {{fmt::format("{:15}", rows.front()->workload().name)}};
  for (const std::string_view band : kBands) lines.push_back({fmt::format("{:>9}", band)});
  std::size_t bands_used = 0;
  for (const Row* row : rows) {
    const Recording recording = merged_recording(*row);
    const BandCounts wall = count_by_band(recording.latency);
    const BandCounts own = count_by_band(recording.own_stalls);
    lines.front().push_back(fmt::format("| {:30}", row->manager->name));
    for (std::size_t band = 0; band < kBands.size(); ++band) {
      std::string cell = "| " + bar(wall[band]);
      if (own[band] > 0) cell += fmt::format(" ({})", count_text(own[band]));
      if (wall[band] + own[band] > 0) bands_used = std::max(bands_used, band + 1);
      lines[band + 1].push_back(cell);
    }
  }
  lines.resize(1 + bands_used);
  return table_text(lines, 1 + kChartsInLine) + '\n';
}

}  // namespace

std::string histograms_text(std::span<const Row> rows) {
  std::string text =
      "Operations by wall-clock latency, on a log scale. In brackets, the own stalls of that "
      "length.\n\n";
  for (const std::vector<const Row*>& group : group_by_workload(rows)) {
    for (std::span rest(group); !rest.empty();) {
      const std::size_t charts = std::min(kChartsInLine, rest.size());
      text += side_by_side(rest.first(charts));
      rest = rest.subspan(charts);
    }
  }
  return text;
}

}  // namespace tandem::latency
