#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "collector/spaces/line_space.h"

namespace tandem::detail {

// Where objects go, by their addresses. The first header lies below `cursor`, and an object whose
// cell ends at `end` stops a header short of it.
struct Buffer {
  std::uintptr_t cursor = 0;
  std::uintptr_t end = 0;

  // Null if there is no room.
  Object* bump(std::size_t cell_bytes, std::size_t alignment) {
    const std::uintptr_t object = align_up(cursor, alignment);
    if (object + cell_bytes > end) return nullptr;
    cursor = object + cell_bytes;
    return pointer_at<Object>(object);
  }
};

// Small objects that may move, allocated by bumping a pointer.
class CopyingSpace final : public LineSpace {
 public:
  explicit CopyingSpace(RegionPool& pool) : LineSpace(pool, Space::copying, 2) {}

  // A buffer of about `wanted_bytes` that can hold the given object. It is empty at the cap. A
  // mutator's is young if there is a nursery, unless only old regions have room.
  Buffer new_buffer(std::size_t cell_bytes, std::size_t alignment, std::size_t wanted_bytes,
                    Colour colour, Taker taker);

  // After a trace: about what its sweep will give back to the pool.
  [[nodiscard]] std::size_t dead_bytes() const;

  enum class Fate : std::uint8_t { freed, kept, filled_on };

  // After a young trace: asks `fate_of` about each young region. The holes in those that stay are
  // not reused, so that the objects of a region are of one age.
  void sweep_young(const std::function<Fate(Region&)>& fate_of);

 private:
  [[nodiscard]] LineSet reusable_lines(const Region& region) const override;
  void poison_dead(const Region& region) const override;
};

}  // namespace tandem::detail
