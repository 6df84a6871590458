#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "latency/measure/nanos.h"

namespace tandem::latency {

// Counts durations in 32 buckets to each power of two, so a bucket is at most 3.2% wide.
// Trivially copyable, so that it can cross from a child process in shared memory.
class Histogram {
 public:
  static constexpr unsigned kSubBucketBits = 5;
  static constexpr std::size_t kSubBuckets = std::size_t{1} << kSubBucketBits;
  static constexpr std::size_t kMagnitudes = 64 - kSubBucketBits;

  struct Bucket {
    Nanos upper_edge;  // The longest duration in it; exact for the last bucket.
    std::uint64_t count;
  };

  // `duration` must not be negative.
  void add(Nanos duration, std::uint64_t times = 1) {
    const auto value = static_cast<std::uint64_t>(duration.count());
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (kSubBucketBits + 1)));
    counts_[(kSubBuckets * shift) + (value >> shift)] += times;
    count_ += times;
    max_ = std::max(max_, duration);
  }

  void merge(const Histogram& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Nanos max() const { return max_; }

  // The upper edge of the bucket that holds the given share (0 to 1) of the values; 0 if empty.
  [[nodiscard]] Nanos quantile(double share) const;

  // The buckets that are not empty, shortest first.
  [[nodiscard]] std::vector<Bucket> buckets() const;

 private:
  std::array<std::uint64_t, kSubBuckets * kMagnitudes> counts_{};
  std::uint64_t count_ = 0;
  Nanos max_{};
};

}  // namespace tandem::latency
