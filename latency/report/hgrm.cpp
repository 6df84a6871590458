#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "latency/report/report.h"

namespace tandem::latency {

// One line for each bucket in use, which loses nothing. The last has no 1/(1-Percentile).
std::string hgrm_text(const Histogram& histogram) {
  std::string text = fmt::format("{:>12} {:>14} {:>10} {:>14}\n\n", "Value", "Percentile",
                                 "TotalCount", "1/(1-Percentile)");
  const auto total = static_cast<double>(histogram.count());
  std::uint64_t seen = 0;
  double mean = 0;
  double mean_square = 0;
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    const double value = to_micros(bucket.upper_edge);
    const double weight = static_cast<double>(bucket.count) / total;
    mean += weight * value;
    mean_square += weight * value * value;
    seen += bucket.count;
    text += fmt::format("{:12.3f} {:.12f} {:10}", value, static_cast<double>(seen) / total, seen);
    if (const std::uint64_t rest = histogram.count() - seen; rest > 0) {
      text += fmt::format(" {:14.2f}", total / static_cast<double>(rest));
    }
    text += '\n';
  }
  const double deviation = std::sqrt(std::max(0.0, mean_square - (mean * mean)));
  return text + fmt::format(
                    "#[Mean    = {:12.3f}, StdDeviation   = {:12.3f}]\n"
                    "#[Max     = {:12.3f}, Total count    = {:12}]\n"
                    "#[Buckets = {:12}, SubBuckets     = {:12}]\n",
                    mean, deviation, to_micros(histogram.max()), histogram.count(),
                    Histogram::kMagnitudes, Histogram::kSubBuckets);
}

}  // namespace tandem::latency
