#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>

#include "collector/heap/side_memory.h"
#include "collector/lifetime/destruction_order.h"
#include "tandem/detail/header.h"
#include "tandem/detail/slot.h"

namespace tandem::detail {

// Which executor runs a destructor; 0 is the Heap's own. An object that is not an array has no
// length, so it keeps this in that part of its header.
using ExecutorIndex = std::size_t;
inline constexpr std::size_t kMaxExecutors = Header::kLargeArray;

inline ExecutorIndex executor_of(const Object* object) { return header_of(object).peek().length(); }

// Dead objects whose destructors run one after another. They and all that they reach stay alive,
// and they stay in place, until the last has run.
struct DyingBatch {
  struct Dying {
    Object* object;
    std::size_t slot_count;
  };

  // The collector's; fixed while the destructors run.
  SideVector<Dying> objects;
  // Their Members, found once, because `visit` must not run beside a destructor or after it.
  SideVector<const Slot*> slots;

  // Whoever runs the last destructor sets it with release, as its last use of the batch.
  std::atomic<bool> is_done{false};

  // The finalizers', under their lock or by whoever has taken the batch from a queue.
  std::size_t destroyed = 0;
  std::uint64_t serial = 0;
  DyingBatch* next_ready = nullptr;
};

using DyingBatches = std::list<DyingBatch, SideAllocator<DyingBatch>>;

// One batch for each executor, so that a stalled one holds up only its own objects; and one for
// each family that spans executors, whose order must hold across them. Throws std::bad_alloc.
DyingBatches make_batches(const SideVector<DestructionOrder::Entry>& order);

}  // namespace tandem::detail
