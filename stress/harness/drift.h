#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace tandem::stress {

// How far a figure may rise: to `ratio` times what it was, and by `slack` more.
struct Tolerance {
  double ratio;
  double slack;
};

struct Drift {
  double early;
  double late;
};

inline constexpr std::size_t kFewestDriftSamples = 24;

// `samples` is not empty, and `share` is from 0 to 1.
double quantile(std::vector<double> samples, double share);

// Cuts `samples` into eight windows, and takes the median of each, so that bursts do not count. The
// first two are the warm-up. There is drift if both of the last two are beyond the tolerance of
// both of the next two. Fewer than kFewestDriftSamples never show any.
std::optional<Drift> find_drift(std::span<const double> samples, Tolerance tolerance);

}  // namespace tandem::stress
