#pragma once

#include <cstddef>

#include "collector/heap/counter.h"
#include "collector/heap/region_pool.h"
#include "collector/spaces/copying_space.h"

namespace tandem::detail {

// Moves small objects out of the regions that a sweep has chosen, while no Scope holds them. The
// old copies keep their forwarding addresses until the next trace has healed every slot.
class Evacuator {
 public:
  Evacuator(RegionPool& pool, CopyingSpace& space, Counters& counters)
      : pool_(pool), table_(pool.table()), space_(space), counters_(counters) {}

  // `live_bytes` is what the chosen regions hold.
  void evacuate(std::size_t live_bytes);

 private:
  // Calls `function(Region&)` for each chosen region that has objects left.
  template <class Function>
  void for_each_unfinished(Function function);

  void hold_pinned_objects();
  void clear_holds();
  void move_objects(Region& region);
  bool try_move(Object* object, Header header);

  RegionPool& pool_;
  const RegionTable& table_;
  CopyingSpace& space_;
  Counters& counters_;
  Buffer to_space_;
  std::size_t bytes_left_ = 0;
  bool is_out_of_room_ = false;
};

// The load barrier's slow path, for a word in a flagged region. Never copies, and never waits.
void* hold_or_forward(const RegionTable& table, StoredWord word, const Slot* slot);

}  // namespace tandem::detail
