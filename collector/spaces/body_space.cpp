#include "collector/spaces/body_space.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "collector/heap/object_model.h"
#include "collector/telemetry/points.h"

namespace tandem::detail {
namespace {

struct Tier {
  std::size_t most_bytes;
  std::size_t run_length;
};

// A run holds at least four bodies of its tier, so that its tail wastes at most a fifth of it.
constexpr std::array<Tier, 3> kTiers{{{32 << 10, 1}, {256 << 10, 4}, {1 << 20, 16}}};
constexpr std::uint8_t kUnshared = kTiers.size();

std::uint8_t tier_for(std::size_t bytes) {
  return static_cast<std::uint8_t>(
      std::ranges::count_if(kTiers, [&](const Tier& tier) { return tier.most_bytes < bytes; }));
}

BitRange lines_under(const RegionTable& table, const Region& region, const void* body,
                     std::size_t bytes) {
  const std::size_t offset = address_of(body) - address_of(table.memory(region).data());
  return {offset / region.line_bytes(), divide_up(bytes, region.line_bytes())};
}

// A body's share of a run that is as full of its like as it can be. Counting any less would make
// such a run look sparse, and its bodies would move in every cycle.
std::size_t footprint_in(const Region& region, std::size_t bytes) {
  return region.bytes() / (kLinesPerRegion / divide_up(bytes, region.line_bytes()));
}

}  // namespace

BodySpace::BodySpace(RegionPool& pool) : Space(pool, kTiers.size() + 1) {}

std::byte* BodySpace::allocate(const void* head, std::size_t bytes, Contents contents,
                               Colour colour, Taker taker) {
  Bytes memory;
  const auto look = [&] {
    memory = carve_open(bytes, colour, regions_to_try(taker));
    return !memory.empty();
  };
  RegionPool::Run run;
  if (!look_before_taking(shared_run_length(bytes, taker), taker, look)) {
    run = new_run(bytes, taker);
    memory = run.region != nullptr ? carve_from(*run.region, bytes, colour)
                                   : carve_open(bytes, colour, SIZE_MAX);
    if (memory.empty()) return nullptr;
  }
  const Region& region = table_.region_of(memory.data());
  const BitRange lines = lines_under(table_, region, memory.data(), bytes);
  // Relaxed: a grace period comes before any trace that may free the body.
  for (auto& entry :
       std::span(state_of<State>(table_, region).heads).subspan(lines.first, lines.count)) {
    entry.store(head, std::memory_order_relaxed);
  }
  if (contents == Contents::zeroed && !run.is_zeroed) std::memset(memory.data(), 0, bytes);
  return memory.data();
}

// Zero for a body that has a run to itself. Runs are shorter when the pool is low.
std::size_t BodySpace::shared_run_length(std::size_t bytes, Taker taker) const {
  const std::uint8_t tier = tier_for(bytes);
  if (tier == kUnshared) return 0;
  return std::clamp(pool_.available_bytes(taker) / kRegionBytes / 8, divide_up(bytes, kRegionBytes),
                    kTiers[tier].run_length);
}

RegionPool::Run BodySpace::new_run(std::size_t bytes, Taker taker) {
  const std::size_t shared = shared_run_length(bytes, taker);
  const std::size_t shortest = divide_up(bytes, kRegionBytes);
  RegionPool::Run run;
  if (shared > shortest) run = take_run(shared, tier_for(bytes), taker);
  if (run.region == nullptr) run = take_run(shortest, tier_for(bytes), taker);
  if (run.region == nullptr) return run;
  state_of<State>(table_, *run.region).free.insert({0, kLinesPerRegion});
  run.region->free_bytes = run.region->bytes();
  adopt(*run.region);
  return run;
}

// A run with no hole for the body is closed until the next sweep. When every run is to be tried,
// the pool is nearly empty, and it stays open, since smaller bodies have nowhere else to go.
Bytes BodySpace::carve_open(std::size_t bytes, Colour colour, std::size_t most_tries) {
  Bytes memory;
  std::size_t tried = 0;
  lists_[tier_for(bytes)].take_each([&](Region& region) {
    memory = carve_from(region, bytes, colour);
    if (!memory.empty()) return true;
    if (most_tries == SIZE_MAX) {
      put_back(region);
    } else {
      region.close();
    }
    return ++tried == most_tries;
  });
  return memory;
}

// If it succeeds, it gives up ownership of the run.
Bytes BodySpace::carve_from(Region& region, std::size_t bytes, Colour colour) {
  reach(Point::carving_region);
  State& state = state_of<State>(table_, region);
  const std::size_t line_bytes = region.line_bytes();
  const std::size_t count =
      region.list == kUnshared ? kLinesPerRegion : divide_up(bytes, line_bytes);
  const BitRange lines = state.free.find(count, count);
  if (lines.count == 0) return {};
  const Bytes memory = table_.memory(region).subspan(lines.first * line_bytes, count * line_bytes);
  pool_.unpoison(memory);
  state.free.erase(lines);
  if (colour == Colour::live) state.born_live.insert(lines);
  note_carving(region, memory.size(), colour);
  put_back(region);
  return memory;
}

std::size_t BodySpace::free_bytes_for(std::size_t bytes) const {
  return lists_[tier_for(bytes)].free_bytes();
}

void BodySpace::mark(const RegionTable& table, const std::byte* body, std::size_t bytes) {
  Region& region = table.region_of(body);
  region.live_bytes += footprint_in(region, bytes);
  state_of<State>(table, region).reached.insert(lines_under(table, region, body, bytes));
}

// A word in a body keeps the body's head. The line's entry may name a head that has died since, so
// it is looked up like any ambiguous word, and the body is then checked to be that head's.
Object* BodySpace::find_object(const Region& region, std::uintptr_t address) {
  const std::size_t line = lines_under(table_, region, pointer_at<void>(address), 1).first;
  // Relaxed, as in allocate().
  const void* entry = state_of<State>(table_, region).heads[line].load(std::memory_order_relaxed);
  if (entry == nullptr || table_.map().region_at(stored_word(entry)).current_space() == this)
    return nullptr;
  Object* head = object_around(table_, address_of(entry));
  if (head == nullptr) return nullptr;
  const ObjectView view(head);
  const bool is_its_body =
      view.large_array() != nullptr && address - address_of(view.elements()) <= view.body_bytes();
  return is_its_body ? head : nullptr;
}

void BodySpace::release_moved(std::byte* body, std::size_t bytes) {
  Region& region = table_.region_of(body);
  region.live_bytes -= footprint_in(region, bytes);
  if (region.is_empty()) {
    release(region);
  } else {
    pool_.poison({body, bytes});
  }
}

void BodySpace::release_unused(std::byte* body) {
  // In a shared run it is garbage like any other, for the next sweep.
  Region& region = table_.region_of(body);
  if (region.list == kUnshared) release(region);
}

void BodySpace::forget_trace(Region& region) {
  State& state = state_of<State>(table_, region);
  state.reached = state.born_live = {};
}

LineSet BodySpace::dead_lines(const Region& region) const {
  const State& state = state_of<State>(table_, region);
  return LineSet::neither(state.reached, state.born_live);
}

void BodySpace::poison_dead(const Region& region) const {
  const LineSet dead = dead_lines(region);
  for (BitRange run; (run = dead.find(1, kLinesPerRegion, run.end())).count != 0;) {
    pool_.poison(table_.memory(region).subspan(run.first * region.line_bytes(),
                                               run.count * region.line_bytes()));
  }
}

// Only the holes that could hold a body of the run's tier.
std::size_t BodySpace::find_room(Region& region) {
  if (region.list == kUnshared) return 0;
  const std::size_t smallest =
      region.list == 0 ? kMaxInlineArrayBytes : kTiers[region.list - 1U].most_bytes;
  const std::size_t least = divide_up(smallest + 1, region.line_bytes());
  const LineSet dead = dead_lines(region);
  LineSet& free = state_of<State>(table_, region).free = {};
  for (BitRange hole; (hole = dead.find(least, kLinesPerRegion, hole.end())).count != 0;) {
    free.insert(hole);
  }
  return free.size() * region.line_bytes();
}

}  // namespace tandem::detail
