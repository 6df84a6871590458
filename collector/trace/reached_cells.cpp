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
    SideVector<CellList> old = std::exchange(buckets_, SideVector<CellList>(next_growth_ / 2));
    for (CellList& bucket : old) {
      bucket.drain([this](WeakCell& cell) { bucket_of(address_of(key_of(cell))).push(cell); });
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): longer chains cost only time
  }
}

void WaitingEphemerons::shrink() {
  buckets_.resize(kFewestBuckets);
  buckets_.shrink_to_fit();
  next_growth_ = kFewestBuckets;
}

}  // namespace tandem::detail
