#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "collector/threads/mutator.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

// Every old slot that holds a young address (invariant old-to-young-is-remembered). Nothing old is
// freed or moved while there is a nursery, so each stays a slot, even if its object has died.
class RememberedSlots final : private SlotSink {
 public:
  RememberedSlots(const RegionTable& table, std::size_t streams)
      : table_(table), logs_{SlotLog(streams), SlotLog(streams)} {}

  // The store barrier's slow path. Returns true if a young cycle should start, to make room.
  bool note_store(const Slot& slot, const void* pointer, Mutator& mutator) {
    if (!table_.is_young(stored_word(pointer)) || !table_.is_old(stored_word(&slot))) return false;
    if (is_fresh(&slot)) raise_floor();  // or the rewind could put plain data there
    if (mutator.slot_stream.empty()) [[unlikely]] {
      return append_to_new_stream(slot, mutator);
    }
    append(slot, mutator.slot_stream);
    return false;
  }

  // The rest are the collector's.

  // When the nursery closes. Assigning `{}` would keep the memory.
  void release() { kept_ = SideVector<const Slot*>(); }

  // After that, while no Scope remembers.
  void clear();

  // Whether some slot is known to be missing, so that only a full cycle is safe.
  [[nodiscard]] bool is_incomplete() const;
  void declare_incomplete() { has_lost_slots_ = true; }

  // For an object that has just become old. Its stores are remembered from now on.
  void add_slots_of(const Object* object);

  // Takes in the log that Scopes wrote before `tracing`. Returns false if a slot is missing.
  bool take_log(Phase tracing);

  // Heals and shades each slot, and forgets those that no longer lead to the nursery.
  void shade_all(Marker& marker);

 private:
  static void append(const Slot& slot, SlotStream& stream) {
    stream.front() = &slot;
    stream = stream.subspan(1);
  }
  bool append_to_new_stream(const Slot& slot, Mutator& mutator);
  void consume(std::span<const Slot* const> slots) override;
  void keep(const Slot* slot);

  const RegionTable& table_;
  std::array<SlotLog, 2> logs_;
  SideVector<const Slot*> kept_;
  bool has_lost_slots_ = false;
};

}  // namespace tandem::detail
