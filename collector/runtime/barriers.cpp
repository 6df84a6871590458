// The slow paths of the barriers, and the other calls that need the current Heap.

#include <stdexcept>
#include <string>

#include "collector/heap/identity_hash.h"
#include "collector/mutators/grace_periods.h"
#include "collector/runtime/runtime.h"
#include "tandem/abi/store_watch.h"

namespace tandem::detail {
namespace {

const RegionTable& heap_table() { return Runtime::current().parts.pool.table(); }

// The stream has room.
void append_slot(Mutator& mutator, const Slot& slot) {
  mutator.slot_stream.front() = &slot;
  mutator.slot_stream = mutator.slot_stream.subspan(1);
}

// Invariant old-to-young-is-remembered.
void remember(Mutator& mutator, const Slot& slot, const void* pointer) {
  const RegionTable& table = heap_table();
  if (!table.ages().young_in_old().catches(&slot, pointer)) return;
  if (!table.contains(stored_word(&slot))) return;
  if (is_fresh(&slot)) raise_floor();  // or the rewind could put plain data there
  if (mutator.slot_stream.empty()) Runtime::current().plan->refill_slot_stream(mutator);
  if (!mutator.slot_stream.empty()) append_slot(mutator, slot);
}

// For a store that the inline barrier has caught. Does what record_fully() would, if that takes no
// call, and returns whether it has.
[[gnu::always_inline]] inline bool try_record_quickly(const Slot& slot, const void* pointer) {
  if (!this_thread.stores_are_usual) return false;
  Mutator& mutator = *this_thread.mutator;
  const RegionTable& table = heap_table();
  if (mutator.phase.records()) {
    if (Recollection::may_need(table.map(), stored_word(pointer))) return false;
    if (!mutator.phase.remembers()) return true;
    if (!table.ages().young_in_old().catches(&slot, pointer)) return true;
  }
  // Outside a trace, the Scope's own filter has made that test.
  if (!table.contains(stored_word(&slot)) || is_fresh(&slot) || mutator.slot_stream.empty()) {
    return false;
  }
  append_slot(mutator, slot);
  return true;
}

[[gnu::noinline]] void record_fully(const Slot& slot, const void* pointer) {
  StoreWatch::note(slot);
  if (pointer == nullptr) return;
  require_scope("storing a reference");
  Mutator& mutator = *this_thread.mutator;
  if (runs_destructors) Finalization::note_store(heap_table(), slot);
  if (mutator.phase.records()) {
    Runtime::current().parts.tracer.recollection().record(stored_word(pointer), mutator.stream);
  }
  if (mutator.phase.remembers()) remember(mutator, slot, pointer);
}

// Apart, so that record_and_store() needs no stack frame.
[[gnu::noinline]] void record_fully_and_store(Slot& slot, const void* pointer) {
  record_fully(slot, pointer);
  slot.poke(stored_word(pointer));
}

}  // namespace

void* hold_or_forward(StoredWord word, const Slot* slot) noexcept {
  if (visits_dangling_members) return pointer_at<void>(static_cast<std::uintptr_t>(word));
  return hold_or_forward(heap_table(), word, slot);
}

void record_store(const Slot& slot, const void* pointer) {
  if (!try_record_quickly(slot, pointer)) record_fully(slot, pointer);
}

void record_and_store(Slot& slot, const void* pointer) {
  if (try_record_quickly(slot, pointer)) {
    slot.poke(stored_word(pointer));
  } else {
    record_fully_and_store(slot, pointer);
  }
}

// The Scope may go on using a pointer that it got from the Pin, so the load leaves a hold behind.
// Outside a Scope no such pointer is good any longer.
void unpin(Slot* handle) noexcept {
  grace_periods.note_scope_exit();  // for TSan: the pinned memory was used outside any Scope
  if (this_thread.scope_depth != 0) static_cast<void>(handle->load());
  delete_handle(handle);
}

[[gnu::flatten]] std::size_t identity_hash_of(const void* pointer) {
  require_scope("identity_hash()");
  if (pointer == nullptr) return 0;
  const RegionTable& table = heap_table();
  if (!table.contains(stored_word(pointer))) {
    throw std::invalid_argument(
        "tandem: identity_hash() was given a pointer outside the heap; give it one from make()");
  }
  return identity_hash(table, stored_word(pointer));
}

void throw_out_of_range(std::size_t first, std::size_t count, std::size_t length) {
  const std::string what =
      count == 1 ? "index " + std::to_string(first) + " is"
                 : std::to_string(count) + " elements from index " + std::to_string(first) + " are";
  throw std::out_of_range("tandem: " + what + " outside an Array of " + std::to_string(length));
}

}  // namespace tandem::detail
