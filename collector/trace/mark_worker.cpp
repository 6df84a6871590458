#include "collector/trace/mark_worker.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <optional>
#include <utility>

#include "collector/heap/buffer.h"
#include "collector/heap/object_model.h"
#include "collector/support/invariant.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

// This many objects come off the stack together, so that their cache misses overlap.
constexpr std::size_t kScansAtOnce = 64;

// Slots are shaded as neighbours where the first and the last of this many lead into one region.
constexpr std::size_t kFewestNeighbours = 4;

// A large array is scanned in pieces, so that it does not flood the stack and can be shared.
constexpr std::size_t kWorkOfPiece = 64;

constexpr std::size_t kStepsOfBatch = 4;
constexpr std::size_t kStepsOfRegion = 16;
constexpr std::size_t kScansBetweenOffers = 256;
constexpr std::size_t kMostObjectsShared = 256;

// Deferred objects go on the stack until it has this many, which is enough for their cache misses
// to overlap. A line's worth more still fits on every stack.
constexpr std::size_t kDeferredAtOnce = 1024;

// heal_slot() for a slot that has been read, and led into the heap. It makes no call unless the
// object may have moved. Relaxed, as there.
[[gnu::always_inline]] inline Object* heal_read_slot(const RegionTable& table, const HeapMap& map,
                                                     const Slot& slot, StoredWord word) {
  if (evacuation_flag(word).load(std::memory_order_relaxed)) [[unlikely]] {
    return heal_slot(table, slot);
  }
  return map.object_at(word);
}

// Starts to bring the header and the first fields into the cache. An object is fetched as it goes
// on the stack, and again as it comes off, in case it has lain there for long.
[[gnu::always_inline]] inline Object* fetch(Object* object) {
  __builtin_prefetch(&header_of(object));
  __builtin_prefetch(object);
  return object;
}

bool are_in_one_region(StoredWord one, StoredWord other) {
  return (static_cast<std::uintptr_t>(one) ^ static_cast<std::uintptr_t>(other)) < kRegionBytes;
}

// Relaxed: it only deals out pieces.
std::size_t take_elements(LargeArray& array, std::size_t count) {
  return std::atomic_ref(array.scanned_elements).fetch_add(count, std::memory_order_relaxed);
}

}  // namespace

Object* heal_slot(const RegionTable& table, const Slot& slot) {
  const StoredWord word = slot.peek();
  if (!table.contains(word)) return nullptr;
  Object* object = table.object_at(word);
  // Relaxed, and peek(): the flag and the forwarding address were written before the trace began.
  if (!evacuation_flag(word).load(std::memory_order_relaxed)) return object;
  const Header header = header_of(object).peek();
  if (!header.has(Header::kForwarded)) return object;
  reach(Point::marker_healing);
  slot.heal(word, moved_reference(word, header));
  return header.forwardee();
}

// If the crew is short of tasks, some worker runs `task(MarkWorker&)`, and then goes on to the
// deferred objects.
template <class Task>
void MarkWorker::invite(Task task) {
  if (!team_.is_parallel || !team_.crew.wants_work()) return;
  try {
    team_.crew.share([&team = team_, task](std::size_t index) {
      task(team.worker(index));
      team.worker(index).finish_task();
    });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it does the work itself
  }
}

void MarkWorker::shade(Object* object) {
  if (team_.has_reached(object)) return;
  if (depth_ == stack_.size()) [[unlikely]] {
    team_.deferred.add(object);
  } else if (table_.mark_bit(object).try_set()) {
    stack_[depth_++] = fetch(object);
  }
}

void MarkWorker::shade_from(const Slot& slot) {
  if (Object* object = heal_slot(table_, slot)) shade(object);
}

// shade_from() for a batch. It begins by dropping the null slots without a branch, which could not
// be predicted.
void MarkWorker::consume(std::span<const Slot* const> slots) {
  const HeapMap map = table_.map();
  Batch batch;
  std::size_t filled = 0;
  for (const Slot* slot : slots) {
    batch.slots[filled] = slot;
    batch.words[filled] = slot->peek();
    filled += std::size_t{map.contains(batch.words[filled])};
  }
  // A nursery is small and was written lately, so its order does not matter.
  if (team_.condemned == nullptr &&
      deferral_rule_.defers(slots, std::span(batch.words).first(filled))) {
    defer_batch(batch, filled);
  } else {
    shade_batch(batch, filled);
  }
  give_way_after(kStepsOfBatch);
}

// Mutators mark only in open regions, so elsewhere one marker needs no locked instruction. The
// first pass sorts the objects by that, and lets the cache misses on their marks overlap. The marks
// of neighbours lie together, so it sets those at once.
[[gnu::always_inline]] inline void MarkWorker::shade_batch(const Batch& batch, std::size_t size) {
  if (stack_.size() - depth_ < size) [[unlikely]] {
    for (const Slot* slot : std::span(batch.slots).first(size)) shade_from(*slot);
    return;
  }
  const HeapMap map = table_.map();
  const AtomicBitmap* const condemned = team_.condemned;
  const bool is_only_marker = !team_.is_parallel;
  std::array<Object*, kBatchSlots> unshared;  // no other thread writes the words of their marks
  std::array<Object*, kBatchSlots> shared;
  std::size_t unshared_count = 0;
  std::size_t shared_count = 0;
  const auto mark_of = [&](const Object* object) {
    return map.bit_in(&RegionBits::marks, stored_word(object));
  };
  for (std::size_t index = 0; index < size; ++index) {
    Object* object = heal_read_slot(table_, map, *batch.slots[index], batch.words[index]);
    if (object == nullptr) continue;
    if (condemned != nullptr && !condemned->test(map.index_of(stored_word(object)))) continue;
    mark_of(object).prefetch();
    const Region& region = map.region_at(stored_word(object));
    const bool is_alone = region.is_closed() && is_only_marker;
    unshared[unshared_count] = shared[shared_count] = object;
    unshared_count += std::size_t{is_alone};
    shared_count += std::size_t{!is_alone};
    if (index + kFewestNeighbours <= size &&
        are_in_one_region(stored_word(object), batch.words[index + kFewestNeighbours - 1]) &&
        is_alone) {
      index += shade_neighbours(object, std::span(batch.words).first(size).subspan(index + 1));
    }
  }

  Object** top = stack_.data() + depth_;
  for (Object* object : std::span(unshared).first(unshared_count)) {
    if (mark_of(object).try_set_alone()) *top++ = fetch(object);
  }
  for (Object* object : std::span(shared).first(shared_count)) {
    if (mark_of(object).try_set()) *top++ = fetch(object);
  }
  depth_ = static_cast<std::size_t>(top - stack_.data());
}

// Shades the objects of the first `words`, as long as they lie in the region of `neighbour`, and
// returns how many words that took. The caller has found that region condemned and its marks
// unshared, so neither is asked again.
[[gnu::always_inline]] inline std::size_t MarkWorker::shade_neighbours(
    const Object* neighbour, std::span<const StoredWord> words) {
  const HeapMap map = table_.map();
  const StoredWord place = stored_word(neighbour);
  const Region& region = map.region_at(place);
  // Those objects may have moved. Relaxed, as in heal_slot().
  if (evacuation_flag(place).load(std::memory_order_relaxed)) return 0;
  // Objects begin only in the first region of a run, so this one has the marks of them all.
  RegionBits::Bitmap& marks = map.bits[map.index_of(place)].marks;
  const auto shade_each = [&](auto object_of) __attribute__((always_inline)) {
    Object** top = stack_.data() + depth_;
    std::size_t count = 0;
    for (; count < words.size() && are_in_one_region(place, words[count]); ++count) {
      Object* object = object_of(words[count]);
      const ObjectBit mark(marks[line_of(address_of(object))], address_of(object) / kGranuleBytes);
      if (mark.try_set_alone()) *top++ = fetch(object);
    }
    depth_ = static_cast<std::size_t>(top - stack_.data());
    return count;
  };
  if (region.cells.bytes == 0) return shade_each(object_in_granule);
  return shade_each([&](StoredWord word) { return map.object_at(word); });
}

// It reads no marks, which would double its cache misses. The locked instructions have a pass of
// their own, because no miss overlaps with one.
void MarkWorker::defer_batch(const Batch& batch, std::size_t size) {
  const HeapMap map = table_.map();
  const StoreFilter young = table_.ages().young_in_any();
  std::array<Object*, kBatchSlots> old;
  std::size_t count = 0;
  for (std::size_t index = 0; index < size; ++index) {
    map.bit_in(&RegionBits::recorded, batch.words[index]).prefetch();
    Object* object = heal_read_slot(table_, map, *batch.slots[index], batch.words[index]);
    if (object == nullptr) continue;
    // A nested cycle might free a young object while it was deferred.
    if (young.catches(batch.slots[index], object)) [[unlikely]] {
      shade(object);
    } else {
      old[count++] = object;
    }
  }
  for (const Object* object : std::span(old).first(count)) team_.deferred.add(object);
}

// Fills the empty stack with deferred objects. Returns false if there were none to mark.
bool MarkWorker::take_deferred() {
  while (depth_ < kDeferredAtOnce) {
    const std::optional<std::size_t> region = team_.deferred.take_region(next_region_);
    if (!region) break;
    shade_deferred_in(*region);
  }
  if (depth_ >= kDeferredAtOnce) invite([](MarkWorker& /*helper*/) {});
  return depth_ != 0;
}

void MarkWorker::shade_deferred_in(std::size_t region_index) {
  const Region& region = table_[region_index];
  const bool is_alone = !team_.is_parallel && region.is_closed();
  std::size_t depth = depth_;
  std::size_t line = 0;
  for (; line < kLinesPerRegion && depth < kDeferredAtOnce; ++line) {
    const std::uint64_t starts = team_.deferred.take_line(region_index, line);
    if (starts == 0) continue;
    // Relaxed, all three, as in ObjectBit.
    std::atomic<std::uint64_t>& marks = table_.bits(region).marks[line];
    const std::uint64_t marked = is_alone ? marks.load(std::memory_order_relaxed)
                                          : marks.fetch_or(starts, std::memory_order_relaxed);
    if (is_alone) marks.store(marked | starts, std::memory_order_relaxed);
    table_.for_each_object(region, line, starts & ~marked,
                           [&](Object* object) { stack_[depth++] = fetch(object); });
  }
  const std::size_t count = depth - std::exchange(depth_, depth);
  findings.deferrals += count;
  deferral_rule_.note_region(count);
  if (line < kLinesPerRegion) team_.deferred.flag(region_index);
  next_region_ = line < kLinesPerRegion ? region_index : region_index + 1;
  give_way_after(kStepsOfRegion);
}

// Deferred objects come last, so that as many as possible have gathered in each region.
void MarkWorker::scan_shaded(std::size_t most_work) {
  for (bool goes_on = drain_stack(most_work); goes_on;) {
    if (LargeArray* array = unscanned_arrays_) {
      if (!scan_piece(*array)) unscanned_arrays_ = array->next_unscanned;
    } else if (team_.must_pause() || !take_deferred()) {
      break;
    }
    goes_on = drain_stack(most_work) && !team_.must_pause();
  }
  if (team_.is_parallel) std::ranges::for_each(tallies_, settle);
}

// A task must leave its stack empty for the next. So after a pause its objects lose their marks,
// and are deferred.
void MarkWorker::finish_task() {
  scan_shaded();
  for (const Object* object : stack_.first(std::exchange(depth_, 0))) {
    table_.mark_bit(object).clear();
    team_.deferred.add(object);
  }
}

void MarkWorker::take_arrays_of(MarkWorker& other) {
  while (LargeArray* array = other.unscanned_arrays_) {
    other.unscanned_arrays_ =
        std::exchange(array->next_unscanned, std::exchange(unscanned_arrays_, array));
  }
}

// Returns false if it has stopped early.
bool MarkWorker::drain_stack(std::size_t most_work) {
  std::size_t work_left = saturating_subtract(most_work, findings.work);
  std::array<Object*, kScansAtOnce> taken;
  Likeness last;
  for (;;) {
    if (depth_ == 0 || work_left == 0) flush();
    const std::size_t count = std::min({depth_, taken.size(), work_left});
    if (count == 0) break;
    // They keep their order, so those that were fetched first are scanned first.
    depth_ -= count;
    for (std::size_t index = 0; index < count; ++index)
      taken[index] = fetch(stack_[depth_ + index]);
    for (Object* object : std::span(taken).first(count)) scan(object, last);
    work_left -= count;
    findings.work += count;
    scans_since_offer_ += count;
    if (scans_since_offer_ < kScansBetweenOffers) continue;
    scans_since_offer_ = 0;
    cpu_budget.keep();
    if (team_.must_pause()) {
      work_left = 0;
    } else if (team_.is_parallel) {
      share_objects();
    }
  }
  count_repeats(last);
  return work_left != 0;
}

[[gnu::always_inline]] inline void MarkWorker::scan(Object* object, Likeness& last) {
  const ObjectView view(object);
  const auto header = std::bit_cast<std::uint64_t>(view.header());
  const std::uintptr_t place = address_of(object) / kRegionBytes;
  if (header == last.header && place == last.place) {
    ++last.repeats;
  } else {
    count_repeats(last);
    Region& region = table_.map().region_at(stored_word(object));
    check_invariant(region.current_space() != nullptr, "no-reference-to-free-memory");
    const std::size_t bytes = view.cell_bytes(region);
    const std::size_t footprint =
        region.cells.bytes != 0 ? bytes : footprint_of(bytes, view.type().alignment);
    tally(region, footprint);
    findings.bytes += bytes;
    region.note_survivor(bytes);
    if (!view.is_ordinary() || !team_.ephemerons.empty()) [[unlikely]] {
      scan_unusual(object, view);
      return;
    }
    // In a region of mixed cells, the header does not give the size.
    last = {header, region.has_mixed_cells() ? 0 : place, &region, bytes, footprint};
  }
  if (const auto visit = view.type().visit) visit(object, view.header().length(), *this);
}

[[gnu::always_inline]] inline void MarkWorker::count_repeats(Likeness& last) {
  if (last.repeats == 0) return;
  tally(*last.region, last.repeats * last.footprint);
  findings.bytes += std::exchange(last.repeats, 0) * last.bytes;
}

[[gnu::noinline]] void MarkWorker::scan_unusual(Object* object, ObjectView view) {
  if (view.header().has(Header::kSeen)) {
    header_of(object).poke(view.header().without(Header::kSeen));
  }
  if (!team_.ephemerons.empty()) {
    team_.ephemerons.take(object, [this](const WeakCell& cell) { shade_from(cell.dependent); });
  }
  if (LargeArray* array = view.large_array()) {
    array->next_live = std::exchange(findings.arrays, array);
    if (!view.has_strong_slots()) return;
    array->scanned_elements = 0;
    array->next_unscanned = std::exchange(unscanned_arrays_, array);
  } else if (view.has_strong_slots()) {
    view.visit(*this);
  } else if (WeakCell* cell = view.weak_cell()) {
    // The Marker would come back to the cell when it has left the cache, often to do nothing.
    const Object* target = heal_slot(table_, cell->target);
    if (target == nullptr || !team_.has_reached(target) ||
        cell->dependent.peek() != StoredWord::null) {
      findings.cells.push(*cell);
    }
  }
}

// Returns false if no piece was left. No body moves during a trace (invariant no-copy-in-trace).
bool MarkWorker::scan_piece(LargeArray& array) {
  const ObjectView view(reinterpret_cast<const Object*>(&array));
  const std::size_t most = view.elements_in_piece();
  const std::size_t first = take_elements(array, most);
  if (first >= array.length) return false;
  if (array.length - first > 4 * most) {
    invite([&array](MarkWorker& helper) {
      while (!helper.team_.must_pause() && helper.scan_piece(array)) helper.drain_stack(SIZE_MAX);
    });
  }
  view.visit_elements({first, std::min(array.length - first, most)}, *this);
  findings.work += kWorkOfPiece;
  cpu_budget.keep();
  return true;
}

[[gnu::always_inline]] inline void MarkWorker::tally(Region& region, std::size_t bytes) {
  if (!team_.is_parallel) [[likely]] {
    region.live_bytes += bytes;
    return;
  }
  RegionTally& entry = tallies_[table_.index_of(region) % tallies_.size()];
  if (entry.region != &region) {
    settle(entry);
    entry.region = &region;
  }
  entry.bytes += bytes;
}

// Relaxed: the end of the crew's run publishes the sum.
void MarkWorker::settle(RegionTally& tally) {
  if (tally.bytes == 0) return;
  std::atomic_ref(tally.region->live_bytes)
      .fetch_add(std::exchange(tally.bytes, 0), std::memory_order_relaxed);
}

// Gives away the oldest entries, which tend to lead to the most work. They fit on the taker's
// stack, because a task starts with that empty.
void MarkWorker::share_objects() {
  if (depth_ < 2 || !team_.crew.wants_work()) return;
  const auto oldest = stack_.first(std::min(depth_ / 2, kMostObjectsShared));
  try {
    team_.crew.share(
        [&team = team_, objects = std::vector(oldest.begin(), oldest.end())](std::size_t index) {
          MarkWorker& worker = team.worker(index);
          for (Object* object : objects) worker.stack_[worker.depth_++] = object;
          worker.finish_task();
        });
  } catch (const std::bad_alloc&) {
    return;  // it does them itself
  }
  depth_ -= oldest.size();
  std::ranges::copy(stack_.subspan(depth_, oldest.size()), oldest.begin());
}

}  // namespace tandem::detail
