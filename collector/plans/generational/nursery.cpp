#include "collector/plans/generational/nursery.h"

#include <new>

#include "collector/heap/object_model.h"
#include "collector/mutators/grace_periods.h"
#include "collector/pacing/cycle_signals.h"

namespace tandem::detail {
namespace {

// What becomes of the regions that have survivors.
struct Promotion {
  std::uint32_t least_age;    // in cycles; a younger region stays as it is
  std::size_t densest_moved;  // in live bytes; a denser one becomes old where it is
};

Promotion promotion_for(const CycleGoal& goal, std::uint32_t cycle) {
  // Most of what has survived once is about to die, and then costs no copy.
  if (goal.move != CycleGoal::Move::everything) return {2, kRegionBytes / 4 * 3};
  // Under `stress`, cycles take turns at keeping, copying and promoting in place.
  const std::uint32_t turn = cycle % 5;
  return {turn < 2 ? 2U : 1U, turn == 4 ? 0 : kRegionBytes};
}

}  // namespace

void Nursery::open() {
  remembered_.clear();
  // Every Scope must remember its stores before any object is young.
  current_phase.set_remembering(true);
  grace_periods.wait();
  cycle_signals.take_young_request();  // it was for the last nursery
  set_open(true);
}

void Nursery::close() {
  if (!is_open()) return;
  set_open(false);
  current_phase.set_remembering(false);
  remembered_.release();
  survivors_ = {};
}

// No region is passed over: the grace period has seen off every thread that was carving.
void Nursery::make_all_old() {
  young_.take_each_region([this](Region& region) {
    young_.give_to(old_, region);
    // Nothing new may go where objects have moved from.
    if (!parts_.pool.table().has_evacuation_flag(region)) old_.put_back(region);
  });
}

bool Nursery::take_remembered(const CycleGoal& goal) {
  if (remembered_.take_log(current_phase.load())) return true;
  if (goal.is_paced()) schedule_.note_slot_log_overflow();
  return false;
}

// The holes of a region that stays young are not reused, so that all its objects have one age.
void Nursery::sweep(const CycleGoal& goal) {
  cycle_signals.take_young_request();  // a request by now is for the log just emptied
  const std::uint32_t cycle = parts_.pool.cycle();
  const Promotion promotion = promotion_for(goal, cycle);
  const std::size_t budget_bytes = parts_.governor.room_for_copies(0) / 2;
  freed_bytes_ = copied_bytes_ = 0;
  young_.take_each_region([&](Region& region) {
    if (region.is_empty()) {
      freed_bytes_ += region.carved_bytes;
      young_.release(region);
      return;
    }
    young_.poison_if_wanted(region);
    if (region.has_new_objects) {
      young_.put_back(region);
      return;
    }
    if (cycle - region.birth_cycle < promotion.least_age || !list_survivors(region)) return;

    if (region.live_bytes > promotion.densest_moved || region.failed_moves != 0 ||
        copied_bytes_ + region.live_bytes > budget_bytes) {
      young_.give_to(old_, region);
    } else {
      region.chosen_to_move = true;
      copied_bytes_ += region.live_bytes;
    }
  });
}

// Returns false if the region must stay young, because it has an unbuilt object: the slots of that
// could not be found, to be remembered.
bool Nursery::list_survivors(const Region& region) {
  bool are_all_built = true;
  young_.for_each_reached_object(region, [&](Object* object) {
    const ObjectView view(object);
    if (view.header().has(Header::kUnbuilt)) are_all_built = false;
    try {
      if (view.has_strong_slots() || view.weak_cell() != nullptr) survivors_.push_back(object);
    } catch (const std::bad_alloc&) {
      remembered_.declare_incomplete();
    }
  });
  return are_all_built;
}

Reclaimed Nursery::move(const CycleGoal& /*goal*/) {
  parts_.evacuator.evacuate(young_, old_, copied_bytes_, parts_.governor.last_reserve());
  if (survivors_.empty()) return {};
  reach(Point::regions_promoted);
  // A Scope may have found that a slot was young, and so not remembered it, and not have stored in
  // it yet. Wait for that store before the slots of the promoted objects are read.
  grace_periods.wait();
  for (const Object* survivor : survivors_) {
    const Object* object = follow_forwarding(survivor);
    if (!has(object)) remembered_.add_slots_of(object);
    give_way_after(1);
  }
  survivors_.shorten_to(0);
  return {};
}

void Nursery::end(const CycleGoal& goal, const Reclaimed& /*reclaimed*/) {
  const NurseryPacer::Cycle cycle{.surviving_bytes = parts_.tracer.marker().live_bytes(),
                                  .freed_bytes = saturating_subtract(freed_bytes_, copied_bytes_),
                                  .has_room = has_room()};
  if (!schedule_.end_young_cycle(cycle, goal.is_paced())) close();
}

}  // namespace tandem::detail
