#include "collector/trace/reached_cells.h"

#include <new>

#include "collector/support/bits.h"

namespace tandem::detail {

CellList& WaitingEphemerons::bucket_of(std::uintptr_t key) {
  return buckets_[scramble(key) & (buckets_.size() - 1)];
}

void WaitingEphemerons::add(const Object* key, WeakCell& cell) {
  if (++size_ > next_growth_) grow();
  key_of(cell) = key;
  bucket_of(address_of(key)).push(cell);
}

void WaitingEphemerons::grow() {
  next_growth_ *= 4;
  try {
    WorkList<CellList> old = std::exchange(buckets_, WorkList<CellList>(next_growth_ / 2, {}));
    for (CellList& bucket : old) {
      bucket.drain([this](WeakCell& cell) { bucket_of(address_of(key_of(cell))).push(cell); });
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): longer chains cost only time
  }
}

void WaitingEphemerons::shrink() {
  next_growth_ = kFewestBuckets;
  if (buckets_.size() == kFewestBuckets) return;
  try {
    buckets_ = WorkList<CellList>(kFewestBuckets, {});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next trace tries again
  }
}

}  // namespace tandem::detail
