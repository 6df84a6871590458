#pragma once

// A space is a set of regions that are all handed out and reclaimed in one way. This class keeps
// the set, and runs the steps of a cycle over it. A new kind of space adds a way to allocate, and
// says what each step means for one region. docs/design/extending.md walks through an example.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <type_traits>

#include "arch/linux/sanitizers.h"
#include "collector/heap/region_pool.h"
#include "collector/mutators/phase.h"
#include "collector/spaces/move_choice.h"
#include "collector/spaces/open_regions.h"
#include "collector/support/counter.h"
#include "collector/telemetry/points.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

class Space {
 public:
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;
  virtual ~Space() = default;

  // The numbers of its regions; of a run, the first. A region is in the set before any reference
  // to it is published.
  [[nodiscard]] const AtomicBitmap& regions() const { return regions_; }

  // Before it has any region: the store barrier is to take its objects for young.
  void declare_young() { is_young_ = true; }

  // The room in its open regions, which is beyond what the pool has.
  [[nodiscard]] std::size_t free_bytes() const;

  // The rest are the collector's.

  // Calls `function(Region&)` for each of its regions, or for those with certain numbers.
  template <class Function>
  void for_each_region(Function function, BitRange within = {0, kMaxRegions}) const {
    within.count =
        saturating_subtract(std::min(within.end(), pool_.touched_regions()), within.first);
    for_each_word(within, [&](std::size_t word, std::uint64_t mask) {
      for (mask &= regions_.word(word); mask != 0; mask &= mask - 1) {
        Region& region = table_[(word * kWordBits) + lowest_bit(mask)];
        if (region.current_space() == this) function(region);
        give_way_after(kStepsOfRegion);
      }
    });
  }

  // The same, with each region closed and the collector's own. One that a mutator is carving is
  // passed over until the next cycle.
  template <class Function>
  void take_each_region(Function function) {
    for_each_region([&](Region& region) {
      if (!region.is_closed() && !lists_[region.current_list()].try_take(region)) return;
      sanitizer::acquire(&region);
      region.close();
      function(region);
      give_way();
    });
  }

  // While Scopes record, and no new object counts as live yet: forgets the last trace.
  void begin_trace();

  // During a trace. The FromSpace object that an ambiguous word points into or just past, in
  // whatever space; null if there is none.
  static Object* object_around(const RegionTable& table, std::uintptr_t address);

  // Once no Scope records any more.
  void end_trace();

  // After a trace. Frees the empty regions, marks those that `choice` takes as chosen to move, and
  // opens the others to allocation again.
  void sweep(MoveChoice choice);
  // What the last sweep has taken.
  [[nodiscard]] const MoveChoice& chosen() const { return choice_; }

  // These take a region that is the collector's own.
  void release(Region& region);               // to the pool
  void give_to(Space& heir, Region& region);  // to another space of the same class
  // A mutator also calls this, for the region that it has been carving.
  void put_back(Region& region) {
    sanitizer::release(&region);  // TSan sees a write to its tables that is compiled to a memset()
    lists_[region.list].put_back(region);
  }
  void poison_if_wanted(const Region& region) const {
    if (pool_.poisons()) poison_dead(region);
  }

 protected:
  // Regions that serve different requests, such as different sizes, are on different lists.
  Space(RegionPool& pool, std::size_t list_count);

  // What the space alone knows of a region. It starts as zero bytes.
  template <class State>
  static State& state_of(const RegionTable& table, const Region& region) {
    static_assert(sizeof(State) <= sizeof(RegionBits::space_state));
    static_assert(std::is_trivially_destructible_v<State>);
    return *reinterpret_cast<State*>(table.bits(region).space_state.data());
  }

  // How many open regions a request should try, before it takes a new one.
  [[nodiscard]] std::size_t regions_to_try(Taker taker) const;

  // Calls `look`, which says whether it has found room in the open regions. It calls it again if
  // others may have made room meanwhile: after each sleep that taking `length` regions would need,
  // and whenever another thread has taken a run. A crowd may be held up anywhere in here, and would
  // empty the pool if each thread then acted on what it saw before.
  template <class Look>
  bool look_before_taking(std::size_t length, Taker taker, Look look) {
    for (;;) {
      const std::size_t runs = runs_taken_.get();
      if (look()) return true;
      reach(Point::found_no_room);
      if (!pool_.open_before_taking(length, taker) && runs_taken_.get() == runs) return false;
    }
  }

  // Takes regions from the pool. The caller fills in their record and state, and then adopts them.
  RegionPool::Run take_run(std::size_t length, std::size_t list, Taker taker);
  void adopt(Region& region);

  // For the owner of `region`, which is handing out `bytes` of it. If they are live, this keeps the
  // next sweep from taking the region for empty.
  static void note_carving(Region& region, std::size_t bytes, Colour colour);
  // For that owner too, if objects will start in `lines`. Heap walks read this.
  void stamp_era(const Region& region, BitRange lines) const;

  RegionPool& pool_;
  const RegionTable& table_;
  std::deque<OpenRegions> lists_;

 private:
  static constexpr std::size_t kStepsOfRegion = 16;  // to go through one of its bitmaps

  // A mutator may be carving the region during the first three of these. The last two have it to
  // themselves, but a sweep may pass it over.

  // Clears what the last trace has marked in the region.
  virtual void forget_trace(Region& region) = 0;

  // See object_around(). What it needs beyond the marks may go when finish_trace() is called.
  virtual Object* find_object(const Region& region, std::uintptr_t address) = 0;
  virtual void finish_trace(const Region& /*region*/) {}

  // Prepares a swept region to hand out what the trace has not reached. Returns how much that is.
  virtual std::size_t find_room(Region& region) = 0;

  // Passes that same memory, and any other that is dead, to RegionPool::poison().
  virtual void poison_dead(const Region& region) const = 0;

  AtomicBitmap regions_;
  Counter runs_taken_;  // relaxed, since a stale count costs only a region
  MoveChoice choice_;
  bool is_young_ = false;
};

}  // namespace tandem::detail
