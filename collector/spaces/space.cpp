#include "collector/spaces/space.h"

#include <cstdint>
#include <span>

#include "collector/heap/allocation_profile.h"

namespace tandem::detail {

Space::Space(RegionPool& pool, std::size_t list_count)
    : pool_(pool), table_(pool.table()), regions_(table_.size()) {
  while (lists_.size() < list_count) lists_.emplace_back(pool);
}

std::size_t Space::free_bytes() const {
  std::size_t total = 0;
  for (const OpenRegions& list : lists_) total += list.free_bytes();
  return total;
}

// The pool's last few regions are taken only if no hole serves. Once they are gone, a thread that
// allocates in another space must wait for a cycle each time, however many holes this one has.
std::size_t Space::regions_to_try(Taker taker) const {
  constexpr std::size_t kLastRegions = 4;
  constexpr std::size_t kUsualTries = 4;
  return pool_.available_bytes(taker) <= kLastRegions * kRegionBytes ? SIZE_MAX : kUsualTries;
}

RegionPool::Run Space::take_run(std::size_t length, std::size_t list, Taker taker) {
  const RegionPool::Run run = pool_.take(length, taker);
  if (run.region != nullptr) {
    runs_taken_.add();
    run.region->list = static_cast<std::uint8_t>(list);
    table_.bits(*run.region).space_state = {};
  }
  return run;
}

void Space::adopt(Region& region) {
  // Release publishes the record and the state to the collector.
  for (Region& part : std::span(&region, region.run_length)) {
    table_.ages().set(table_.memory(BitRange{table_.index_of(part), 1}).data(), is_young_);
    part.space.store(this, std::memory_order_release);
  }
  regions_.set({table_.index_of(region), 1});
}

void Space::give_to(Space& heir, Region& region) {
  regions_.try_take({table_.index_of(region), 1});
  heir.adopt(region);
}

void Space::release(Region& region) {
  regions_.try_take({table_.index_of(region), 1});
  pool_.free(region);
}

void Space::note_carving(Region& region, std::size_t bytes, Colour colour) {
  region.free_bytes -= bytes;
  region.carved_bytes += bytes;
  if (colour == Colour::live) region.has_new_objects = true;
}

void Space::stamp_era(const Region& region, BitRange lines) const {
  const auto era = static_cast<RegionBits::EraStamp>(current_phase.load().era());
  // Relaxed: the store that publishes an object there publishes its stamp too.
  for (auto& stamp : std::span(table_.bits(region).eras).subspan(lines.first, lines.count)) {
    stamp.store(era, std::memory_order_relaxed);
  }
}

// No thread is marking new objects now. A mutator may still read an old mark, and so not record the
// object that it stores. That is safe, because the trace has yet to read any slot.
void Space::begin_trace() {
  for_each_region([this](Region& region) {
    forget_trace(region);
    region.live_bytes = 0;
    region.survivor_granules = 0;
    region.has_new_objects = region.chosen_to_move = region.holds_dying_object = false;
  });
}

Object* Space::object_around(const RegionTable& table, std::uintptr_t address) {
  if (!table.contains(StoredWord{address})) return nullptr;
  // The space comes first, because a thread may be taking the region from the pool.
  Space* space = table.map().region_at(StoredWord{address}).current_space();
  if (space == nullptr) return nullptr;
  const Region& region = table.region_of(pointer_at<void>(address));
  const bool is_condemned = table.is_condemned(stored_word(table.memory(region).data()));
  return is_condemned ? space->find_object(region, address) : nullptr;
}

void Space::end_trace() {
  if (AllocationProfile* profile = AllocationProfile::current()) {
    profile->follow_objects(table_, regions_, current_phase.load().era());
  }
  for_each_region([this](const Region& region) {
    finish_trace(region);
    // The trace has healed every slot, and a grace period has seen off every thread that loaded an
    // old address before that.
    table_.set_evacuation_flag(region, false);
  });
}

void Space::sweep(MoveChoice choice) {
  choice_ = choice;
  take_each_region([&](Region& region) {
    if (region.is_empty()) {
      release(region);
      return;
    }
    poison_if_wanted(region);
    // A chosen region stays closed. If such regions had all the room, no thread could allocate, no
    // copy could be made, and each cycle would choose them again. So the last room stays open.
    const bool is_short =
        pool_.available_bytes(Taker::mutator) + free_bytes() < kMaxMovableObjectBytes;
    region.chosen_to_move = !is_short && choice_.takes(region);
    if (region.chosen_to_move) return;
    region.free_bytes = find_room(region);
    region.chosen_to_move = is_short && region.free_bytes == 0 && choice_.takes(region);
    if (!region.chosen_to_move) put_back(region);
  });
}

}  // namespace tandem::detail
