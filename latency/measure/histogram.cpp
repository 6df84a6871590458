#include "latency/measure/histogram.h"

#include <functional>

namespace tandem::latency {

void Histogram::merge(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  count_ += other.count_;
  max_ = std::max(max_, other.max_);
}

Nanos Histogram::quantile(double share) const {
  std::uint64_t seen = 0;
  for (const Bucket& bucket : buckets()) {
    seen += bucket.count;
    if (static_cast<double>(seen) / static_cast<double>(count_) >= share) return bucket.upper_edge;
  }
  return max_;
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> result;
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index] == 0) continue;
    const std::size_t shift = std::max<std::size_t>(index / kSubBuckets, 1) - 1;
    const Nanos edge(((index - (kSubBuckets * shift) + 1) << shift) - 1);
    result.push_back({std::min(edge, max_), counts_[index]});
  }
  return result;
}

}  // namespace tandem::latency
