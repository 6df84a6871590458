#include "collector/generations/remembered_slots.h"

#include <algorithm>
#include <new>

namespace tandem::detail {
namespace {

constexpr std::size_t kSlotsPrefetched = 16;
constexpr std::size_t kSlotsBetweenScans = 1024;  // so that they do not overflow the mark stack

}  // namespace

bool RememberedSlots::append_to_new_stream(const Slot& slot, Mutator& mutator) {
  SlotLog& log = logs_[mutator.phase.slot_log()];
  if (log.is_complete()) mutator.slot_stream = log.new_stream();
  if (mutator.slot_stream.empty()) {
    reach(Point::slot_log_full);
    return true;
  }
  append(slot, mutator.slot_stream);
  return log.is_half_full();
}

void RememberedSlots::clear() {
  for (SlotLog& log : logs_) log.clear();
  has_lost_slots_ = false;
}

bool RememberedSlots::is_incomplete() const {
  return has_lost_slots_ || !std::ranges::all_of(logs_, &SlotLog::is_complete);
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
    if (table_.is_young(slot->peek())) keep(slot);
  }
}

void RememberedSlots::add_slots_of(const Object* object) {
  const Header header = header_of(object).peek();
  const TypeInfo& type = header.type();
  if (type.strength != Strength::strong) {
    // Only a full cycle clears an old cell.
    const auto& cell = *reinterpret_cast<const WeakCell*>(object);
    add(cell.target);
    add(cell.dependent);
  } else if (type.visit != nullptr && !header.has(Header::kInert)) {
    type.visit(object, header.length(), *this);
  }
  flush();
}

bool RememberedSlots::take_log(Phase tracing) {
  SlotLog& log = logs_[tracing.slot_log() ^ 1];
  if (!log.is_complete()) return false;
  log.for_each([this](const Slot* slot) { keep(slot); });
  log.clear();
  // A slot that is stored in again and again would otherwise pile up.
  std::ranges::sort(kept_);
  kept_.erase(std::ranges::unique(kept_).begin(), kept_.end());
  return !has_lost_slots_;
}

// A slot that is dropped here is noted again by whoever next stores a young object in it.
void RememberedSlots::shade_all(Marker& marker) {
  std::size_t still_young = 0;
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    if (index + kSlotsPrefetched < kept_.size())
      __builtin_prefetch(kept_[index + kSlotsPrefetched]);
    if (index % kSlotsBetweenScans == 0) marker.scan_shaded();
    Object* object = marker.heal(*kept_[index]);
    if (!table_.is_young(stored_word(object))) continue;
    marker.shade(object);
    kept_[still_young++] = kept_[index];
  }
  kept_.resize(still_young);
}

}  // namespace tandem::detail
