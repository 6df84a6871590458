#pragma once

// One thread's part in marking. Its memory is fixed: what does not fit on its stack is
// deferred. What cannot be done in parallel it only lists, for the Marker.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "arch/cpu.h"
#include "collector/heap/object_model.h"
#include "collector/support/side_memory.h"
#include "collector/trace/deferral_rule.h"
#include "collector/trace/deferred_objects.h"
#include "collector/trace/interlude.h"
#include "collector/trace/reached_cells.h"
#include "collector/workers/crew.h"
#include "tandem/abi/large_array.h"
#include "tandem/abi/slot_sink.h"

namespace tandem::detail {

// Heals `slot`, and returns its object; null if it refers to none. During a trace.
Object* heal_slot(const RegionTable& table, const Slot& slot);

class alignas(arch::kCacheLineBytes) MarkWorker final : private SlotSink {
 public:
  // What it has scanned since the Marker last looked.
  struct Findings {
    std::size_t bytes = 0;
    std::size_t work = 0;       // in objects, or as many elements as take that long
    std::size_t deferrals = 0;  // the objects that it has marked after they were deferred
    LargeArray* arrays = nullptr;
    CellList cells;
  };

  // All the workers of one Marker.
  struct Team {
    [[nodiscard]] bool is_condemned(const Object* object) const {
      return condemned == nullptr || condemned->test(table.map().index_of(stored_word(object)));
    }
    [[nodiscard]] bool has_reached(const Object* object) const {
      return !is_condemned(object) || table.mark_bit(object).is_set();
    }
    [[nodiscard]] bool must_pause() const { return interlude != nullptr && interlude->is_due(); }

    const RegionTable& table;
    DeferredObjects& deferred;
    Crew& crew;
    WaitingEphemerons& ephemerons;  // empty while they work in parallel
    std::function<MarkWorker&(std::size_t)> worker;
    bool is_parallel = false;
    const AtomicBitmap* condemned = nullptr;  // the regions that it marks in; null means all
    const Interlude* interlude = nullptr;     // what the present scan must pause for
  };

  MarkWorker(const Team& team, std::size_t stack_entries)
      : SlotSink(Nulls::unwanted), team_(team), table_(team.table), stack_(stack_entries) {}

  void shade(Object* object);
  void shade_from(const Slot& slot);
  [[nodiscard]] bool has_work() const {
    return depth_ != 0 || unscanned_arrays_ != nullptr || !team_.deferred.empty();
  }
  [[nodiscard]] bool is_half_full() const { return 2 * depth_ >= stack_.size(); }

  // Scans until it has nothing left, its findings have reached `most_work`, or it must pause.
  void scan_shaded(std::size_t most_work = SIZE_MAX);
  // Takes over the arrays that `other` has left for a pause.
  void take_arrays_of(MarkWorker& other);

  Findings findings;

 private:
  struct RegionTally {
    Region* region = nullptr;
    std::size_t bytes = 0;
  };

  // What the last ordinary object took. The next often has the same header and region, and is then
  // only counted.
  struct Likeness {
    std::uint64_t header = 0;
    std::uintptr_t place = 0;  // its address, in regions
    Region* region = nullptr;
    std::size_t bytes = 0;
    std::size_t footprint = 0;
    std::size_t repeats = 0;
  };

  // Slots that lead into the heap, and what each held.
  struct Batch {
    std::array<const Slot*, kBatchSlots> slots;
    std::array<StoredWord, kBatchSlots> words;
  };

  void consume(std::span<const Slot* const> slots) override;
  void shade_batch(const Batch& batch, std::size_t size);
  std::size_t shade_neighbours(const Object* neighbour, std::span<const StoredWord> words);
  void defer_batch(const Batch& batch, std::size_t size);
  bool take_deferred();
  void shade_deferred_in(std::size_t region_index);
  bool drain_stack(std::size_t most_work);
  void finish_task();
  void scan(Object* object, Likeness& last);
  void count_repeats(Likeness& last);
  void scan_unusual(Object* object, ObjectView view);
  bool scan_piece(LargeArray& array);
  void tally(Region& region, std::size_t bytes);
  static void settle(RegionTally& tally);
  void share_objects();
  template <class Task>
  void invite(Task task);

  const Team& team_;
  const RegionTable& table_;
  SideTable<Object*> stack_;  // marked, and not scanned yet
  std::size_t depth_ = 0;
  std::size_t scans_since_offer_ = 0;  // it counts on through many short calls
  LargeArray* unscanned_arrays_ = nullptr;
  std::size_t next_region_ = 0;  // where it looks for deferred objects
  DeferralRule deferral_rule_;
  // In parallel: live bytes not yet added to their regions, whose counts all workers share.
  std::array<RegionTally, 256> tallies_{};
};

}  // namespace tandem::detail
