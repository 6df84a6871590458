#include "stress/harness/drift.h"

#include <algorithm>

namespace tandem::stress {

double quantile(std::vector<double> samples, double share) {
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(samples.size() - 1));
  std::ranges::nth_element(samples, samples.begin() + rank);
  return *(samples.begin() + rank);
}

std::optional<Drift> find_drift(std::span<const double> samples, Tolerance tolerance) {
  if (samples.size() < kFewestDriftSamples) return std::nullopt;
  const auto median = [&](std::ptrdiff_t window) {
    return quantile({samples.begin() + (std::ssize(samples) * window / 8),
                     samples.begin() + (std::ssize(samples) * (window + 1) / 8)},
                    0.5);
  };
  const Drift drift{.early = std::max(median(2), median(3)),
                    .late = std::min(median(6), median(7))};
  if (drift.late <= (drift.early * tolerance.ratio) + tolerance.slack) return std::nullopt;
  return drift;
}

}  // namespace tandem::stress
