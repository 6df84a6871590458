#include "stress/harness/shadow.h"

namespace tandem::stress {

std::span<const NodeId> Shadow::take_ids() {
  constexpr std::size_t kBatch = 32;
  const std::size_t first = taken_.fetch_add(kBatch, std::memory_order_relaxed);
  if (first + kBatch > free_.size()) return {};
  return std::span(free_).subspan(first, kBatch);
}

std::size_t Shadow::recycle(const std::vector<bool>& reached) {
  free_.clear();
  taken_.store(0, std::memory_order_relaxed);
  std::size_t waiting = 0;
  for (NodeId id = 1; id < kRecords; ++id) {
    if (reached[id]) continue;
    // Acquire, so that the destructor has finished with the Record.
    if (records_[id].destructor.load(std::memory_order_acquire) == Record::Destructor::pending) {
      ++waiting;
    } else {
      free_.push_back(id);
    }
  }
  return waiting;
}

}  // namespace tandem::stress
