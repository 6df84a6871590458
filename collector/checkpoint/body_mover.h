#pragma once

// Moves the bodies in the runs that a sweep has chosen, and takes snapshots of bodies. It works on
// a batch at a time, so that many copies share two grace periods. BodyCopy makes each copy.

#include <cstddef>
#include <list>
#include <utility>

#include "collector/checkpoint/checkpoint.h"
#include "collector/heap/region_pool.h"
#include "collector/spaces/body_space.h"
#include "collector/workers/crew.h"
#include "collector/workers/work_list.h"

namespace tandem::detail {

class BodyMover {
 public:
  // How long a batch waits, for each 4 MiB, for a thread that stays inside a gate.
  enum class Patience : std::uint16_t { brief = 40, lasting = 1000 };  // in naps

  BodyMover(RegionPool& pool, Counters& counters, Crew& crew)
      : pool_(pool), table_(pool.table()), counters_(counters), crew_(crew) {}

  // What copies leave to the mutators.
  struct KeptRoom {
    std::size_t promised_bytes;
    std::size_t floor_bytes;
  };

  // `live` is the marker's list. Returns false if a
  // copy was spoiled by something other than a Pin, or left for the next cycle.
  bool move(BodySpace& space, LargeArray* live, Patience patience, KeptRoom kept);

  // One attempt at a large copy that stops short of the swap. It runs between cycles. `copy` is a
  // rooted array of the same type and length, which no thread is using.
  enum class Snapshot : std::uint8_t { taken, pinned, outrun };
  Snapshot snapshot(LargeArray& source, LargeArray& copy);

 private:
  template <class Function>
  void for_each_pinned_array(Function function) const;

  using Bodies = WorkList<std::pair<const std::byte*, LargeArray*>>;
  Bodies choose_bodies(LargeArray* live, Patience patience) const;

  bool try_add_to_batch(LargeArray& array, KeptRoom kept);
  void tag_batch();
  static void spoil_claimed(const Bodies& bodies);
  bool move_batch(const Bodies& bodies, Patience patience);
  void end_batch();
  void share_first_copy(Checkpoint& checkpoint);

  RegionPool& pool_;
  const RegionTable& table_;
  Counters& counters_;
  Crew& crew_;
  std::list<Checkpoint, SideAllocator<Checkpoint>> batch_;
  decltype(batch_) lingering_;  // spoiled, with a LongScope's view still inside the gate
  BodySpace* space_ = nullptr;
  std::size_t batch_bytes_ = 0;
};

}  // namespace tandem::detail
