#include "collector/lifetime/finalization.h"

#include <algorithm>
#include <array>
#include <new>

#include "collector/heap/cell_tables.h"
#include "collector/heap/object_model.h"
#include "collector/mutators/handle_pool.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

constexpr std::array kKindsInCells{DestructorKind::ordered, DestructorKind::unordered};
constexpr std::array kAllKinds{DestructorKind::ordered, DestructorKind::unordered,
                               DestructorKind::movable};

// So that the marker scans objects while they are in the cache, and its stack stays short.
constexpr std::size_t kStepsBetweenScans = 128;

// Even in a full heap some destructors must run. Mutators always leave one region.
constexpr std::size_t kLeastScratchBytes = kRegionBytes / 2;

void list_ownerless(Object* object, MemberClearer& clearer, DyingList& dying) {
  const Header header = header_of(object).peek();
  if (header.has(Header::kUnbuilt)) return;  // its constructor threw as the Heap ended
  dying.push_front(object, clearer.make_dying(object, header));
}

std::size_t bytes_of(const Region& region, LineOfObjects line) {
  if (!region.has_mixed_cells()) return count_bits(line.starts) * region.cells.bytes;
  std::size_t bytes = 0;
  line.for_each([&](const Object* object) { bytes += region.bytes_of_cell(object); });
  return bytes;
}

}  // namespace

// Calls `function(LineOfObjects)` for the unmarked objects that have this kind of destructor to
// come.
template <class Function>
[[gnu::flatten]] void Finalization::for_each_dead_line(DestructorKind kind,
                                                       Function function) const {
  const RegionTable& table = pool_.table();
  space_->for_each_region([&](const Region& region) {
    const std::byte* memory = table.memory(region).data();
    const CellTables& cells = CellTables::around(memory);
    const RegionBits::Bitmap& marks = table.bits(region).marks;
    for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
      std::uint64_t dead = cells.objects_with(kind, line);
      if (dead == 0) continue;
      // Relaxed: objects_with() has acquired the marks of new objects.
      dead &= ~marks[line].load(std::memory_order_relaxed);
      if (dead == 0) continue;
      function(LineOfObjects{address_of(memory) + (line * kLineBytes), dead});
      give_way_after(4);
    }
  });
}

template <class Function>
void Finalization::for_each_dead_movable(Function function) const {
  handle_pool(HandleKind::movable).for_each([&](const Slot& handle) {
    Object* object = marker_.heal(handle);
    if (!marker_.has_reached(object)) function(object);
  });
}

// Calls `function(Object*)` for each dead object whose destructor has yet to run.
template <class Function>
void Finalization::for_each_candidate(Function function) const {
  for (const DestructorKind kind : kKindsInCells) {
    for_each_dead_line(kind, [&](LineOfObjects line) { line.for_each(function); });
  }
  for_each_dead_movable(function);
}

[[gnu::noinline]] void Finalization::scan_now_and_then() {
  if (++steps_ % kStepsBetweenScans != 0) return;
  marker_.scan_shaded();
  cpu_budget.keep();
}

[[gnu::noinline]] void Finalization::keep(Object* object) {
  pool_.table().region_of(object).holds_dying_object = true;
  marker_.shade(object);
  scan_now_and_then();
}

void Finalization::mark_unscanned(LineOfObjects line) {
  const RegionTable& table = pool_.table();
  Region& region = table.map().region_at(StoredWord{line.address});
  // Relaxed, as in ObjectBit.
  table.bits(region).marks[line_of(line.address)].fetch_or(line.starts, std::memory_order_relaxed);
  region.live_bytes += bytes_of(region, line);
  give_way_after(1);
}

// Such an object may be destroyed while the trace runs. It still needs no scan, because
// its Members are null by then, and every Scope records what it stores in them.
void Finalization::mark_unlisted() {
  for (DyingBatch& batch : started_) {
    give_way_after(1);
    if (!batch.unlisted) continue;
    batch.unlisted->for_each_line([this](LineOfObjects line) { mark_unscanned(line); });
  }
}

void Finalization::shade_dying() {
  erase_giving_way(started_, [this](const DyingBatch& batch) {
    // Acquire: the destructors are done with their objects, and with the batch.
    if (batch.is_done.load(std::memory_order_acquire)) return true;
    for_each_dying(batch.first_kept.load(), [this](Object* object) { keep(object); });
    return false;
  });
}

bool Finalization::has_candidates() const {
  bool found = false;
  for_each_candidate([&](const Object* /*object*/) { found = true; });
  return found;
}

bool Finalization::has_objects() const {
  bool found = false;
  space_->for_each_region([&](const Region& region) {
    found = found || CellTables::around(pool_.table().memory(region).data()).has_destructors();
  });
  handle_pool(HandleKind::movable).for_each([&](const Slot& /*handle*/) { found = true; });
  return found;
}

bool Finalization::do_candidates_span_executors() const {
  if (std::ranges::none_of(kAllKinds, [this](auto kind) { return uses_added_executors(kind); })) {
    return false;
  }
  ExecutorIndex least = kMaxExecutors;
  ExecutorIndex most = 0;
  const auto note = [&](ExecutorIndex executor) {
    least = std::min(least, executor);
    most = std::max(most, executor);
  };
  for (const DestructorKind kind : kKindsInCells) {
    for_each_dead_line(kind, [&](LineOfObjects line) {
      if (!uses_added_executors(kind)) {
        note(0);
        return;
      }
      line.for_each([&](const Object* object) { note(executor_of(object)); });
    });
  }
  for_each_dead_movable([&](const Object* object) { note(executor_of(object)); });
  return least < most;
}

void Finalization::condemn(Dead dead) {
  // At the end of a Heap, weak cells that are alive lead to the dying.
  if (dead == Dead::all) weak_references_.expect_inert_targets();
  marker_.drain();  // the ordering relies on marked objects reaching no unmarked ones
  try {
    order_and_condemn(dead);
  } catch (const std::bad_alloc&) {
    // malloc has refused even the first few bytes. The dead live on until the next collection.
    for_each_candidate([this](Object* object) { marker_.shade(object); });
  }
  marker_.drain();
}

// Takes dying objects off the bitmap, and marks them, but not what they refer to.
void Finalization::condemn_line(LineOfObjects line, bool needs_marker) {
  CellTables::around(pointer_at<void>(line.address))
      .remove_destructors(line_of(line.address), line.starts);
  condemned_bytes_ += bytes_of(pool_.table().map().region_at(StoredWord{line.address}), line);
  if (needs_marker) {
    line.for_each([this](Object* object) { keep(object); });
  } else {
    mark_unscanned(line);
  }
}

void Finalization::condemn_ordered(const DyingList& dying, bool needs_marker) {
  if (!needs_marker) {
    for_each_dead_line(DestructorKind::ordered,
                       [this](LineOfObjects line) { condemn_line(line, false); });
    return;
  }
  // Some may be marked already, so only the list tells which they are.
  for_each_dying(dying.first, [this](const Object* object) {
    if (header_of(object).peek().type().destructor_kind == DestructorKind::movable) return;
    condemn_line(LineOfObjects::only(object), true);
  });
}

// An unordered object that no search has listed has no dead owner. These two take all such objects.
// The first leaves them untouched, and returns false if it is refused the memory for that.
bool Finalization::condemn_unlisted(DyingBatch& batch) {
  std::size_t lines = 0;
  for_each_dead_line(DestructorKind::unordered, [&](LineOfObjects /*line*/) { ++lines; });
  if (lines == 0) return true;
  try {
    batch.unlisted.emplace(pool_, lines);
  } catch (const std::bad_alloc&) {
    return false;
  }
  for_each_dead_line(DestructorKind::unordered, [&](LineOfObjects line) {
    batch.unlisted->add(line);
    batch.unlisted_count += count_bits(line.starts);
    condemn_line(line, false);
  });
  return true;
}

void Finalization::condemn_ownerless(DyingList& dying, bool needs_marker) {
  MemberClearer clearer;
  for_each_dead_line(DestructorKind::unordered, [&](LineOfObjects line) {
    line.for_each([&](Object* object) {
      prefetch_beyond(object);
      list_ownerless(object, clearer, dying);
    });
    condemn_line(line, needs_marker);
  });
}

// These have no Members, so no search starts from one.
void Finalization::condemn_movable(DyingList& dying, bool needs_marker) {
  MemberClearer clearer;
  handle_pool(HandleKind::movable).delete_if([&](const Slot& handle) {
    Object* object = marker_.heal(handle);
    const bool is_dead = !marker_.has_reached(object);
    if (!is_dead && !(needs_marker && header_of(object).peek().has(Header::kInert))) return false;
    if (!header_of(object).peek().has(Header::kInert)) list_ownerless(object, clearer, dying);
    condemned_bytes_ += header_of(object).peek().cell_bytes();
    keep(object);
    return true;
  });
}

void Finalization::search_from_ordered(DestructionOrder& order) const {
  for_each_dead_line(DestructorKind::ordered, [&](LineOfObjects line) {
    line.for_each([&](Object* object) {
      prefetch_beyond(object);
      const Header header = header_of(object).peek();
      if (header.has(Header::kUnbuilt)) [[unlikely]] {
        // Its constructor threw as the Heap ended. The sweep frees it, so its bit must not stay.
        CellTables::around(object).remove_destructor(object);
      } else if (!header.has(Header::kSeen) &&
                 !(order.has_spared() && marker_.has_reached(object))) {
        order.add(object);
      }
    });
  });
}

// It throws only before it has changed anything.
void Finalization::order_and_condemn(Dead dead) {
  Scratch scratch(pool_, kLeastScratchBytes);
  Families families(scratch, do_candidates_span_executors());
  DestructionOrder order(pool_.table(), marker_, scratch, families);
  DyingBatches batches(1);
  DyingBatches unlisted(1);
  condemned_bytes_ = 0;

  search_from_ordered(order);
  DyingList& dying = batches.front().objects = order.finish();
  const DyingCursor first_ordered = dying.first;
  // Sparing may have marked some of these objects, and only a scan wakes an ephemeron.
  const bool needs_marker = order.has_spared() || !marker_.reached_cells().ephemerons.empty();
  if (dying.size != 0) condemn_ordered(dying, needs_marker);
  condemn_movable(dying, needs_marker);
  // Only its header says which executor an object has. At the end of a Heap, Roots and weak
  // references still lead to the dead, so none may be left with Members that dangle.
  if (needs_marker || uses_added_executors(DestructorKind::unordered) || dead == Dead::all ||
      !condemn_unlisted(unlisted.front())) {
    condemn_ownerless(dying, needs_marker);
  }
  for_each_dying(order.has_plain_data() ? first_ordered : DyingCursor{},
                 [this](const Object* object) {
                   const DyingRecord record(object);
                   if (!record.has(DyingRecord::kOwnsPlainData)) return;
                   record.for_each_slot([this](const Slot& slot) { marker_.shade_from(slot); });
                   scan_now_and_then();
                 });

  const std::size_t count = dying.size + unlisted.front().size();
  if (count == 0) return;
  if (order.has_spared()) {
    ++partial_orderings_;
    // The search has not come to every cell that leads to the dying.
    weak_references_.expect_inert_targets();
  }
  program_activity.note();  // one more cycle frees them, even if the program never runs again
  const std::size_t mean_bytes = condemned_bytes_ / count;
  families.split(batches);
  batches.splice(batches.end(), unlisted);
  erase_giving_way(batches, [&](DyingBatch& batch) {
    batch.mean_bytes = mean_bytes;
    return batch.size() == 0;
  });
  unstarted_.splice(unstarted_.end(), batches);
}

void Finalization::start_destructors() {
  for (DyingBatch& batch : unstarted_) {
    finalizers_.submit(batch);
    give_way_after(1);
  }
  started_.splice(started_.end(), unstarted_);
}

// An object that has both Members and a destructor is always in a cell, where its start is known.
void Finalization::note_store(const RegionTable& table, const Slot& slot) {
  if (!table.contains(stored_word(&slot)) || table.region_of(&slot).cells.bytes == 0) return;
  const Object* object = table.object_at(stored_word(&slot));
  const ObjectView view(object);
  if (view.has_dying_record() && view.has_strong_slots()) DyingRecord(object).add_slot_in_use(slot);
}

}  // namespace tandem::detail
