#include "collector/generations/nursery.h"

#include <new>

#include "collector/threads/grace_periods.h"

namespace tandem::detail {

void Nursery::open() {
  remembered_.clear();
  pool_.table().make_all_old();
  // Every Scope remembers before any object is young.
  current_phase.set_remembering(true);
  grace_periods.wait();
  pool_.table().set_nursery(true);
  reach(Point::nursery_opened);
}

void Nursery::close() {
  if (!is_open()) return;
  pool_.table().set_nursery(false);
  pool_.focus_on_young(false);
  current_phase.set_remembering(false);
  remembered_.release();
  survivors_.shrink_to_fit();
}

Nursery::Outcome Nursery::sweep(const Promotion& promotion) {
  Outcome outcome;
  space_.sweep_young([&](Region& region) {
    if (region.live_bytes == 0 && region.new_lines.empty()) {
      outcome.freed_bytes += region.carved_bytes;
      return CopyingSpace::Fate::freed;
    }
    if (!region.new_lines.empty()) return CopyingSpace::Fate::filled_on;
    // Most of what has survived once is about to die, and then costs no copy.
    if (pool_.cycle() - region.birth_cycle < promotion.least_age) return CopyingSpace::Fate::kept;

    list_survivors(region);
    if (region.live_bytes > promotion.densest_moved || region.failed_moves != 0 ||
        outcome.copied_bytes + region.live_bytes > promotion.budget_bytes) {
      pool_.table().make_old(region);
    } else {
      region.chosen_to_move = true;
      outcome.copied_bytes += region.live_bytes;
    }
    return CopyingSpace::Fate::kept;
  });
  return outcome;
}

void Nursery::list_survivors(const Region& region) {
  try {
    pool_.table().for_each_reached_object(region, [this](Object* object) {
      const TypeInfo& type = header_of(object).peek().type();
      if (type.visit != nullptr || type.strength != Strength::strong) survivors_.push_back(object);
    });
  } catch (const std::bad_alloc&) {
    remembered_.declare_incomplete();
  }
}

void Nursery::promote(const Outcome& outcome) {
  evacuator_.evacuate(outcome.copied_bytes);
  if (survivors_.empty()) return;
  reach(Point::regions_promoted);
  // A Scope that took a slot for young has not remembered it, and may not have stored yet.
  grace_periods.wait();
  for (const Object* object : survivors_) {
    const Header header = header_of(object).peek();
    if (header.has(Header::kForwarded)) object = header.forwardee();
    if (pool_.table().is_old(stored_word(object))) remembered_.add_slots_of(object);
  }
  survivors_.clear();
}

}  // namespace tandem::detail
