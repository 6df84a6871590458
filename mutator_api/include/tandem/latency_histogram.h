#pragma once

// A histogram of times, and the reports that RequestRecorder and tandem-latency both make of one.

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/abi/version.h"

namespace tandem {

// Counts times in 32 buckets to each power of two, so a bucket is at most 3.2% wide. It is a plain
// value, for one thread at a time.
class LatencyHistogram {
 public:
  struct Bucket {
    std::chrono::nanoseconds upper_edge;  // the longest time in it; exact for the last bucket
    std::uint64_t count;
  };

  // A negative time counts as 0.
  void add(std::chrono::nanoseconds time, std::uint64_t times = 1) {
    counts_[bucket_of(time)] += times;
    count_ += times;
    max_ = std::max(max_, time.count());
  }

  void merge(const LatencyHistogram& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::chrono::nanoseconds max() const { return std::chrono::nanoseconds(max_); }

  // The upper edge of the bucket that holds the given share (0 to 1) of the times; 0 if empty.
  [[nodiscard]] std::chrono::nanoseconds quantile(double share) const;

  // The buckets that are not empty, shortest first.
  [[nodiscard]] std::vector<Bucket> buckets() const;

  // An .hgrm file: HdrHistogram's percentile distribution, in microseconds.
  [[nodiscard]] std::string hgrm_text() const;

 private:
  friend class RequestRecorder;

  static constexpr unsigned kSubBucketBits = 5;
  static constexpr std::size_t kSubBuckets = std::size_t{1} << kSubBucketBits;
  static constexpr std::size_t kMagnitudes = 64 - kSubBucketBits;

  static std::size_t bucket_of(std::chrono::nanoseconds time) {
    const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(time.count(), 0));
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (kSubBucketBits + 1)));
    return (kSubBuckets * shift) + (value >> shift);
  }

  // For one that threads share. They use nothing else of it.
  void add_shared(std::chrono::nanoseconds time);
  [[nodiscard]] LatencyHistogram copy_shared();

  std::array<std::uint64_t, kSubBuckets * kMagnitudes> counts_{};
  std::uint64_t count_ = 0;
  std::chrono::nanoseconds::rep max_ = 0;
};

namespace detail {

struct Pause {
  std::chrono::nanoseconds start;  // from the start of the run
  std::chrono::nanoseconds length;
};

// Minimum mutator utilisation: the smallest share of any `window` within the run that no pause
// covers. The pauses are in order and do not overlap. Empty if the run is shorter than the window.
std::optional<double> minimum_utilisation(std::span<const Pause> pauses,
                                          std::chrono::nanoseconds run_length,
                                          std::chrono::nanoseconds window);

struct PlotCurve {
  std::string_view name;  // curves of one name have one colour
  LatencyHistogram times;
  std::chrono::nanoseconds cross{};  // is marked above the curve's end, unless it is 0
};

struct PlotPanel {
  std::string_view title;
  std::vector<PlotCurve> curves;
};

// A gnuplot script, data included, that writes time by percentile to standard output as a PNG. The
// words go into the script as they are, so they must be Tandem's own.
std::string percentile_plot_script(std::string_view title, std::span<const PlotPanel> panels);

}  // namespace detail
}  // namespace tandem
