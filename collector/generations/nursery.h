#pragma once

#include <cstddef>
#include <cstdint>

#include "collector/evacuate/evacuator.h"
#include "collector/generations/remembered_slots.h"
#include "collector/spaces/copying_space.h"

namespace tandem::detail {

// The young regions of the copying space. A nursery lasts from the end of one full cycle to the
// start of the next, which therefore need not know of generations: all that exists when it opens is
// old.
class Nursery {
 public:
  // What becomes of the regions that have survivors.
  struct Promotion {
    std::uint32_t least_age;    // in cycles; a younger region stays as it is
    std::size_t densest_moved;  // in live bytes; a denser one becomes old where it is
    std::size_t budget_bytes;   // for copies
  };

  struct Outcome {
    std::size_t freed_bytes = 0;
    std::size_t copied_bytes = 0;
  };

  // `streams` is the size of each slot log; 0 if the nursery is never opened.
  Nursery(RegionPool& pool, CopyingSpace& space, Evacuator& evacuator, std::size_t streams)
      : pool_(pool), space_(space), evacuator_(evacuator), remembered_(pool.table(), streams) {}

  [[nodiscard]] bool is_open() const { return pool_.table().has_nursery(); }
  [[nodiscard]] RememberedSlots& remembered() { return remembered_; }

  // After a full cycle.
  void open();

  // At any time but in the course of a young cycle that is to finish.
  void close();

  // After a young trace: frees the empty regions, and chooses the fate of the others.
  Outcome sweep(const Promotion& promotion);

  // Once the phase is idle again.
  void promote(const Outcome& outcome);

 private:
  void list_survivors(const Region& region);

  RegionPool& pool_;
  CopyingSpace& space_;
  Evacuator& evacuator_;
  RememberedSlots remembered_;
  SideVector<Object*> survivors_;  // that have slots, and are becoming old
};

}  // namespace tandem::detail
