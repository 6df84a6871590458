#pragma once

// The work that a trace leaves for the finalizers, and how it is dealt out to executors.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory_resource>
#include <optional>

#include "collector/lifetime/dying_list.h"
#include "collector/lifetime/unlisted_dead.h"
#include "collector/lifetime/word_map.h"
#include "collector/support/side_memory.h"

namespace tandem::detail {

// Which executor runs a destructor; 0 is the Heap's own. An object that is not an array has no
// length, so it keeps this in that part of its header.
using ExecutorIndex = std::size_t;
inline constexpr std::size_t kMaxExecutors = Header::kLargeArray;

inline ExecutorIndex executor_of(const Object* object) { return header_of(object).peek().length(); }

// A DyingCursor that the finalizers advance while the collector reads it. A reader may get some
// lanes from before a store and some from after. That only keeps a few destroyed objects for
// longer.
struct SharedCursor {
  // Release, and acquire in load(): the destructors of the objects passed are done with them.
  void store(const DyingCursor& cursor) {
    for (std::size_t lane = 0; lane < kDyingLanes; ++lane) {
      heads[lane].store(cursor.heads[lane], std::memory_order_release);
    }
  }
  [[nodiscard]] DyingCursor load() const {
    DyingCursor cursor;
    for (std::size_t lane = 0; lane < kDyingLanes; ++lane) {
      cursor.heads[lane] = heads[lane].load(std::memory_order_acquire);
    }
    return cursor;
  }

  std::array<std::atomic<Object*>, kDyingLanes> heads{};
};

// Dead objects whose destructors run one after another.
struct DyingBatch {
  [[nodiscard]] std::size_t size() const { return objects.size + unlisted_count; }
  [[nodiscard]] bool has_unlisted() const { return unlisted && !unlisted->empty(); }
  // For the finalizers. Unlisted objects all have the Heap's own.
  [[nodiscard]] ExecutorIndex next_executor() const {
    return next_due.front() != nullptr ? executor_of(next_due.front()) : 0;
  }

  // The collector's, until it submits the batch. It has a list or unlisted objects, never both.
  DyingList objects;
  std::optional<UnlistedDead> unlisted;
  std::size_t unlisted_count = 0;
  std::size_t mean_bytes = 0;  // of the objects that were found dead with these

  // The objects from here on stay alive and in place, with all that they reach. The finalizers
  // advance it past each cycle that they have destroyed whole.
  SharedCursor first_kept;
  // Setting it, with release, is their last use of the batch.
  std::atomic<bool> is_done{false};

  // The finalizers', under their lock or by whoever has taken the batch from a queue.
  DyingCursor next_due;
  DyingCursor cycle_start;  // of the cycle that `next_due` is in
  std::uint64_t serial = 0;
  DyingBatch* next_ready = nullptr;
};

using DyingBatches = std::list<DyingBatch, SideAllocator<DyingBatch>>;

// The sets of dead objects that references connect, as a union-find structure. They matter only if
// the dead have different executors.
class Families {
 public:
  Families(std::pmr::memory_resource& scratch, bool are_needed);

  // The family keeps the head that `owner` has, which must be an object with a destructor.
  void join(const Object* owner, const Object* owned) {
    if (towards_head_) add_relation(owner, owned);
  }

  // All objects count as one family from now on, which keeps their order too. This is also what
  // happens when scratch is refused.
  void forget() { towards_head_.reset(); }

  // Replaces the one batch by one for each executor, so that a stalled one holds up only its own
  // objects; and one for each family that spans executors, whose order must hold across them.
  void split(DyingBatches& batches);

 private:
  void add_relation(const Object* owner, const Object* owned);
  const Object* head_of(const Object* object);

  std::pmr::memory_resource& scratch_;
  std::optional<WordMap<const Object>> towards_head_;
};

}  // namespace tandem::detail
