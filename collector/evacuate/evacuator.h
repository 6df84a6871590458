#pragma once

#include <atomic>
#include <cstddef>

#include "arch/cpu.h"
#include "collector/heap/counter.h"
#include "collector/heap/region_pool.h"
#include "collector/spaces/copying_space.h"
#include "collector/threads/crew.h"

namespace tandem::detail {

// Moves small objects out of the regions that a sweep has chosen, while no Scope holds them. The
// old copies keep their forwarding addresses until the next trace has healed every slot.
class Evacuator {
 public:
  Evacuator(RegionPool& pool, CopyingSpace& space, Counters& counters, Crew& crew)
      : pool_(pool),
        table_(pool.table()),
        space_(space),
        counters_(counters),
        crew_(crew),
        to_spaces_(crew.size()) {}

  // `live_bytes` is what the chosen regions hold.
  void evacuate(std::size_t live_bytes);

 private:
  // One worker's.
  struct alignas(arch::kCacheLineBytes) ToSpace : Buffer {};

  // Calls `function(Region&)` for each chosen region that has objects left.
  template <class Function>
  void for_each_unfinished(Function function);

  void hold_pinned_objects();
  void clear_holds();
  void move_unheld_objects();
  void move_objects(Region& region, Buffer& to_space);
  bool try_move(Object* object, Header header, Buffer& to_space);
  // Relaxed: a worker that sees it late finds out for itself.
  [[nodiscard]] bool is_out_of_room() const {
    return is_out_of_room_.load(std::memory_order_relaxed);
  }

  RegionPool& pool_;
  const RegionTable& table_;
  CopyingSpace& space_;
  Counters& counters_;
  Crew& crew_;
  SideVector<ToSpace> to_spaces_;
  Counter bytes_left_;
  std::atomic<bool> is_out_of_room_{false};
};

// The load barrier's slow path, for a word in a flagged region. Never copies, and never waits.
void* hold_or_forward(const RegionTable& table, StoredWord word, const Slot* slot);

}  // namespace tandem::detail
