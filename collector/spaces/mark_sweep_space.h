#pragma once

#include <cstddef>
#include <cstdint>

#include "collector/heap/size_classes.h"
#include "collector/spaces/space_base.h"
#include "collector/threads/mutator.h"

namespace tandem::detail {

// Objects that never move. A region holds cells of one size class, and each class has a free list
// of the regions that have free cells. Within a region those are a bitmap, so that a sweep does not
// touch dead objects.
class MarkSweepSpace : public SpaceBase {
 public:
  explicit MarkSweepSpace(RegionPool& pool)
      : SpaceBase(pool, Space::mark_sweep, kSizeClasses + 1) {}

  // The free cells of one line; none at the cap.
  CellCache take_cells(std::size_t size_class, Colour colour);

  // A run of regions for one object that fits no class. Null at the cap.
  Object* take_huge_cell(std::size_t cell_bytes, Colour colour);

  // Room in one class, beyond what the pool has.
  [[nodiscard]] std::size_t free_bytes_in(std::size_t size_class) const {
    return size_class < kSizeClasses ? lists_[size_class].free_bytes() : 0;
  }

  // After a trace.
  void sweep();

 private:
  Region* new_region(std::size_t run_length, std::size_t list, std::size_t cell_bytes);
  CellCache take_line(Region& region, Colour colour);
  void sweep_region(Region& region);
};

}  // namespace tandem::detail
