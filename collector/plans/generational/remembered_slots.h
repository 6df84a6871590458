#pragma once

// The remembered set: every old slot that holds a young address (invariant
// old-to-young-is-remembered). Nothing old is freed or moved while the nursery is open, so each
// entry stays a slot, even if its object has died.

#include <array>
#include <cstddef>
#include <span>

#include "collector/mutators/mutator.h"
#include "collector/plans/generational/slot_log.h"
#include "collector/spaces/space.h"
#include "collector/trace/marker.h"
#include "collector/workers/work_list.h"

namespace tandem::detail {

class RememberedSlots final : private SlotSink {
 public:
  RememberedSlots(const RegionTable& table, Space& nursery, std::size_t cap_bytes);

  // The read is relaxed: a region is young before a reference to it is published, and a grace
  // period follows its promotion.
  [[nodiscard]] bool is_young(StoredWord word) const {
    return map_.contains(word) && young_regions_.test(map_.index_of(word));
  }

  // For the store barrier. If the log is full, the stream stays empty, and the next cycle is a full
  // one.
  void take_stream(Mutator& mutator);

  // The rest are the collector's.

  // When the nursery closes.
  void release() { kept_ = {}; }

  // Before the nursery opens again, while no Scope remembers.
  void clear();

  // Some slot is missing, so that only a full cycle is safe.
  void declare_incomplete() { has_lost_slots_ = true; }

  // For an object that has just become old. Its stores are remembered from now on.
  void add_slots_of(const Object* object);

  // Takes in the log that Scopes wrote before `tracing`. Returns false if a slot is missing.
  bool take_log(Phase tracing);

  [[nodiscard]] std::size_t size() const { return kept_.size(); }

  // Heals and shades each slot, and forgets those that no longer lead to the nursery.
  void shade_all(Marker& marker);

 private:
  void consume(std::span<const Slot* const> slots) override;
  void keep(const Slot* slot);
  void drop_repeats();

  const HeapMap map_;
  const AtomicBitmap& young_regions_;
  std::array<SlotLog, 2> logs_;
  WorkList<const Slot*> kept_;
  bool has_lost_slots_ = false;
};

}  // namespace tandem::detail
