#include "collector/plans/generational/remembered_slots.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <new>

#include "arch/linux/affinity.h"
#include "collector/heap/object_model.h"
#include "collector/pacing/cycle_signals.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kSlotsPrefetched = 16;
constexpr std::size_t kSlotsBetweenScans = 1024;  // so that they do not overflow the mark stack

// Each of the two logs takes a 256th of the heap, but no more than the cores can soon fill.
SlotLog slot_log_for(std::size_t cap_bytes) {
  const std::size_t mebibytes = std::clamp<std::size_t>(arch::thread_affinity().count(), 1, 16);
  const std::size_t bytes = std::min(cap_bytes / 256, mebibytes << 20);
  return SlotLog(bytes / sizeof(void*));
}

}  // namespace

RememberedSlots::RememberedSlots(const RegionTable& table, Space& nursery, std::size_t cap_bytes)
    : map_(table.map()),
      young_regions_(nursery.regions()),
      logs_{slot_log_for(cap_bytes), slot_log_for(cap_bytes)} {
  nursery.declare_young();
}

void RememberedSlots::take_stream(Mutator& mutator) {
  SlotLog& log = logs_[mutator.phase.trace_parity()];
  // Streams start short and double, so that many threads with a store or two do not fill the log.
  const std::size_t entries = std::clamp<std::size_t>(mutator.slot_entries_taken, 4, 128);
  mutator.slot_entries_taken += entries;
  if (log.is_complete()) mutator.slot_stream = log.new_stream(entries);
  if (log.is_half_full()) cycle_signals.request_young(CycleCause::slot_log);
  if (mutator.slot_stream.empty()) reach(Point::slot_log_full);
}

void RememberedSlots::clear() {
  for (SlotLog& log : logs_) log.clear();
  has_lost_slots_ = false;
}

void RememberedSlots::keep(const Slot* slot) {
  try {
    if (!has_lost_slots_) kept_.push_back(slot);
  } catch (const std::bad_alloc&) {
    has_lost_slots_ = true;
  }
}

void RememberedSlots::consume(std::span<const Slot* const> slots) {
  for (const Slot* slot : slots) {
    if (is_young(slot->peek())) keep(slot);
  }
}

void RememberedSlots::add_slots_of(const Object* object) {
  // Weak slots count too, because only a full cycle clears an old cell.
  ObjectView(object).visit_strong_and_weak(*this);
  flush();
}

bool RememberedSlots::take_log(Phase tracing) {
  SlotLog& log = logs_[tracing.trace_parity() ^ 1];
  if (!log.is_complete()) return false;
  log.for_each([this](const Slot* slot) { keep(slot); });
  log.clear();
  drop_repeats();
  return !has_lost_slots_;
}

// A slot that is stored in again and again would otherwise pile up. Sorting would take ten times as
// long as this hash table, and could not give way.
void RememberedSlots::drop_repeats() {
  if (kept_.size() >= UINT32_MAX) return;
  WorkList<std::uint32_t> table;  // each entry is a place in `kept_`, counted from 1
  try {
    table = WorkList<std::uint32_t>(std::bit_ceil(kept_.size() + (kept_.size() / 2) + 1), 0);
  } catch (const std::bad_alloc&) {
    return;  // a later cycle drops them
  }
  std::uint32_t count = 0;
  for (const Slot* slot : kept_) {
    std::size_t at = scramble(address_of(slot)) & (table.size() - 1);
    while (table[at] != 0 && kept_[table[at] - 1] != slot) at = (at + 1) & (table.size() - 1);
    if (table[at] == 0) {
      kept_[count] = slot;
      table[at] = ++count;
    }
    give_way_after(1);
  }
  kept_.shorten_to(count);
}

// A slot that is dropped here is noted again by whoever next stores a young object in it.
void RememberedSlots::shade_all(Marker& marker) {
  std::size_t still_young = 0;
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    if (index + kSlotsPrefetched < kept_.size())
      __builtin_prefetch(kept_[index + kSlotsPrefetched]);
    if (index % kSlotsBetweenScans == 0) marker.scan_shaded();
    give_way_after(1);
    Object* object = marker.heal(*kept_[index]);
    if (!is_young(stored_word(object))) continue;
    marker.shade(object);
    kept_[still_young++] = kept_[index];
  }
  kept_.shorten_to(still_young);
}

}  // namespace tandem::detail
