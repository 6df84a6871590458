#include "collector/spaces/copying_space.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "arch/cpu.h"
#include "collector/support/invariant.h"
#include "collector/telemetry/points.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kGranulesPerRegion = kRegionBytes / kGranuleBytes;
// The bitmap of holes comes first, and then the first header.
constexpr std::size_t kFirstGranule = (kLinesPerRegion * sizeof(std::uint64_t) / kGranuleBytes) + 1;

constexpr std::uint64_t kWholeLine = ~std::uint64_t{0};

void leave_out_table(Granules& free) {
  for_each_word({0, kFirstGranule},
                [&](std::size_t line, std::uint64_t mask) { free[line] &= ~mask; });
}

// A region is listed by the size of its largest hole, in powers of two.
constexpr std::size_t kLists = std::bit_width(kMaxMovableObjectBytes / kGranuleBytes);

std::uint8_t list_for(std::size_t bytes) {
  const auto width = static_cast<std::size_t>(std::bit_width(bytes / kGranuleBytes));
  return static_cast<std::uint8_t>(std::clamp<std::size_t>(width, 1, kLists) - 1);
}

// `starts_in(line)` gives the granules at which objects and fillers start.
template <class StartsIn>
Object* object_among(std::uintptr_t address, StartsIn starts_in) {
  constexpr std::size_t kLinesOfLargest = (kMaxMovableObjectBytes / kLineBytes) + 2;
  const std::size_t offset = address % kRegionBytes;
  const auto granule = find_last(offset / kGranuleBytes,
                                 saturating_subtract(line_of(address), kLinesOfLargest), starts_in);
  if (!granule) return nullptr;
  auto* object = pointer_at<Object>(address - offset + (*granule * kGranuleBytes));
  const Header header = header_of(object).peek();
  if (header.is_filler()) return nullptr;
  // Up to the next header, which takes in the marks of a Tagged even if the object is empty.
  return address - address_of(object) <= header.cell_bytes() - kHeaderBytes ? object : nullptr;
}

// A region's tables have left the cache since the last cycle, and are too short for the processor
// to find out that they are read in order.
template <class Table>
void prefetch_all(const Table& table) {
  for (std::size_t at = 0; at < sizeof table; at += arch::kCacheLineBytes) {
    __builtin_prefetch(pointer_at<void>(address_of(&table) + at));
  }
}

BitRange rest_of(BitRange range, std::size_t from) { return {from, range.end() - from}; }

}  // namespace

CopyingSpace::CopyingSpace(RegionPool& pool) : Space(pool, kLists) {
  smallest_request_.set(SIZE_MAX);
}

std::size_t CopyingSpace::free_bytes_for(std::size_t least_bytes) const {
  std::size_t total = 0;
  for (std::size_t list = list_for(least_bytes); list < kLists; ++list) {
    total += lists_[list].free_bytes();
  }
  return total;
}

CopyingSpace::Carved CopyingSpace::carve(const Request& request, HoleCache& holes) {
  if (request.least_bytes < smallest_request_.get()) smallest_request_.set(request.least_bytes);
  const std::size_t list = list_for(request.least_bytes);
  Carved carved;
  const auto look = [&] {
    carved = carve_open(request, holes, list, regions_to_try(request.taker));
    return !carved.buffer.empty();
  };
  if (look_before_taking(1, request.taker, look)) return carved;

  Region* region = take_run(1, kLists - 1, request.taker).region;
  // The list below has the regions that were too small for some request of about this size.
  if (region == nullptr) return carve_open(request, holes, saturating_subtract(list, 1), SIZE_MAX);
  holes_in(*region).fill(kWholeLine);
  leave_out_table(holes_in(*region));
  state_in(*region).open.insert({0, kLinesPerRegion});
  region->free_bytes = (kGranulesPerRegion - kFirstGranule) * kGranuleBytes;
  adopt(*region);
  return carve_from(*region, request, holes);
}

// The regions with the smallest holes go first, which leaves the large holes to large objects.
CopyingSpace::Carved CopyingSpace::carve_open(const Request& request, HoleCache& holes,
                                              std::size_t first_list, std::size_t most_tries) {
  const auto too_small =
      static_cast<std::uint8_t>(saturating_subtract(list_for(request.least_bytes), 1));
  Carved carved;
  const auto is_done = [&] { return !carved.buffer.empty() || most_tries == 0; };
  for (std::size_t list = first_list; list < kLists && !is_done(); ++list) {
    lists_[list].take_each([&](Region& region) {
      --most_tries;
      carved = carve_from(region, request, holes);
      if (carved.buffer.empty()) {
        region.set_list(too_small);
        put_back(region);
      }
      return is_done();
    });
  }
  return carved;
}

// Takes lines from that of the first hole that fits. If it succeeds, it gives up ownership of the
// region.
CopyingSpace::Carved CopyingSpace::carve_from(Region& region, const Request& request,
                                              HoleCache& holes) {
  reach(Point::carving_region);
  const LineSet& open = state_in(region).open;
  const auto free_in = [&all = holes_in(region)](std::size_t line) { return all[line]; };
  const std::size_t least = request.least_bytes / kGranuleBytes;
  BitRange lines;
  BitRange fit;
  while (fit.count == 0) {
    lines = open.find(1, kLinesPerRegion, lines.end());
    if (lines.count == 0) return {};
    fit = find_run({lines.first * kWordBits, lines.count * kWordBits}, least, least, free_in);
  }

  const BitRange taken =
      batch_from(holes_in(region), fit, request.wanted_bytes / kGranuleBytes, lines.end());
  const std::uintptr_t start = address_in(region, 0);
  Carved carved;
  for_each_run(holes_in(region), taken, [&](BitRange hole) __attribute__((always_inline)) {
    const Buffer buffer{start + (hole.first * kGranuleBytes), start + (hole.end() * kGranuleBytes)};
    pool_.unpoison({pointer_at<std::byte>(buffer.cursor - kHeaderBytes), buffer.bytes()});
    carved.bytes += buffer.bytes();
    if (hole.first == fit.first) {
      carved.buffer = buffer;
    } else {
      holes.add(buffer);
    }
  });
  note_carving(region, carved.bytes, request.colour);
  hand_out(region, taken, request.colour);
  return carved;
}

// Holes that are taken during a trace are allocated black: they are marked whole, so that making an
// object there costs no more than at any other time.
void CopyingSpace::hand_out(Region& region, BitRange lines, Colour colour) {
  State& state = state_in(region);
  state.open.erase(lines);
  stamp_era(region, lines);
  if (colour == Colour::live) {
    state.born_live.insert(lines);
    RegionBits::Bitmap& marks = table_.bits(region).marks;
    const Holes& holes = holes_in(region);
    for (std::size_t line = lines.first; line < lines.end(); ++line) {
      // Relaxed, both: each object there is published by a release store that comes later. The
      // marker may be marking a survivor, unless the line has none.
      if (holes[line] == kWholeLine) {
        marks[line].store(kWholeLine, std::memory_order_relaxed);
      } else {
        marks[line].fetch_or(holes[line], std::memory_order_relaxed);
      }
    }
  } else {
    state.known.note_handed_out(lines, colour);
  }
  put_back(region);
}

void CopyingSpace::forget_trace(Region& region) {
  State& state = state_in(region);
  state.born_live = {};
  state.is_walked = false;
  // Relaxed, both: no thread is marking, and the next change of phase publishes the zeroes.
  auto& marks = table_.bits(region).marks;
  prefetch_all(marks);
  if (!region.is_empty()) prefetch_all(state.known);
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    const std::uint64_t starts = marks[line].load(std::memory_order_relaxed);
    if (starts == 0) continue;
    state.known.add_starts(line, starts);
    marks[line].store(0, std::memory_order_relaxed);
  }
}

// Relaxed: a thread that misses a mark only records an object that needs no record.
void CopyingSpace::restore_marks() {
  for_each_region([this](const Region& region) {
    for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
      const std::uint64_t starts = state_in(region).known.starts_in(line);
      table_.bits(region).marks[line].fetch_or(starts, std::memory_order_relaxed);
    }
  });
}

// The known bits are the last trace's marks: one for each survivor, and all those of each hole that
// was born live. With the holes that have been handed out since, each run of bits is a row of cells
// and fillers that can be walked from its first header. This leaves only the starts of those.
void CopyingSpace::walk_new_objects(const Region& region) {
  KnownObjects& known = state_in(region).known;
  const LineSet handed_out = std::exchange(known.untraced(), {});
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    if (handed_out.contains(line)) known.add_starts(line, holes_in(region)[line]);
  }
  const auto known_in = [&](std::size_t line) { return known.starts_in(line); };
  const BitRange all{0, kGranulesPerRegion};
  for (BitRange row; (row = find_run(rest_of(all, row.end()), 2, SIZE_MAX, known_in)).count != 0;) {
    for (std::size_t at = row.first, count = 0; at < row.end(); at += count) {
      const Header header = header_of(pointer_at<void>(address_in(region, at))).peek();
      count = header.is_filler() ? header.length() : header.cell_bytes() / kGranuleBytes;
      check_invariant(count != 0 && at + count <= kGranulesPerRegion, "buffers-can-be-walked",
                      "a header was overwritten, perhaps from past the end of the object before");
      known.remove_starts({at + 1, count - 1});
    }
  }
  give_way();
}

// A region is walked only when some word points into it, and only once.
Object* CopyingSpace::find_object(const Region& region, std::uintptr_t address) {
  State& state = state_in(region);
  if (!std::exchange(state.is_walked, true)) walk_new_objects(region);
  return object_among(address, [&](std::size_t line) { return state.known.starts_in(line); });
}

Object* CopyingSpace::reached_object_around(const Region& region, std::uintptr_t address) const {
  return object_among(address, [&](std::size_t line) { return reached_in(region, line); });
}

std::size_t CopyingSpace::dead_bytes() const {
  std::size_t bytes = 0;
  for_each_region([&](const Region& region) {
    if (region.is_closed() && region.is_empty()) bytes += region.bytes();
  });
  return bytes;
}

// The granules that are not reached, born live, or in a line that is taken to be `full`. A mark
// shows only where an object starts, so this reads headers, unless all survivors have one size.
Granules CopyingSpace::free_granules(const Region& region, const LineSet& full) const {
  Granules starts{};
  Granules free{};
  const LineSet rest = LineSet::neither(full, {});
  for (BitRange row; (row = rest.find(1, kLinesPerRegion, row.end())).count != 0;) {
    // Of the full lines before these, only the last object can reach this far.
    if (row.first != 0) starts[row.first - 1] = std::bit_floor(reached_in(region, row.first - 1));
    for (std::size_t line = row.first; line < row.end(); ++line) {
      free[line] = ~born_live_in(region, line);
      starts[line] = marks_in(region, line) & free[line];
    }
  }
  const std::size_t each = region.granules_of_each_survivor();
  const Granules covered =
      covered_by(starts, each != 0 ? ends_of_equal(starts, each)
                                   : ends_by_headers(starts, address_in(region, 0)));
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) free[line] &= ~covered[line];
  leave_out_table(free);
  return free;
}

void CopyingSpace::poison_dead(const Region& region) const {
  for_each_run(free_granules(region, {}), {0, kLinesPerRegion},
               [&](BitRange gap) { pool_.poison(memory_of(region, gap)); });
}

// The small holes of a dense region are not worth reading all its headers, until memory is low. And
// a new object must not get the identity hash that an old one has taken away from its address, so
// such a line waits until it is empty, when its hashes can change.
LineSet CopyingSpace::lines_to_pass_over(const Region& region) {
  LineSet& lost_hashes = state_in(region).lost_hashes;
  const bool is_low = pool_.available_bytes(Taker::mutator) < pool_.capacity_bytes() / 8;
  const bool is_dense =
      is_low ? region.live_bytes > kRegionBytes / 32 * 31 : !MoveChoice::is_sparse(region);
  const auto& marks = table_.bits(region).marks;
  LineSet full;
  if (is_dense) {
    // Relaxed, as in marks_in().
    full = LineSet::where(
        [&](std::size_t line) { return marks[line].load(std::memory_order_relaxed) != 0; });
  }
  if (lost_hashes.empty()) return full;
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    if (!lost_hashes.contains(line)) continue;
    if (marks_in(region, line) != 0) {
      full.insert({line, 1});
    } else {
      lost_hashes.erase({line, 1});
      ++table_.bits(region).hash_salts[line];
    }
  }
  return full;
}

std::size_t CopyingSpace::find_room(Region& region) {
  if (region.live_bytes + smallest_hole_bytes_ > kRegionBytes - (kFirstGranule * kGranuleBytes))
    return 0;
  prefetch_all(table_.bits(region).marks);
  if (region.has_new_objects) prefetch_all(holes_in(region));
  Holes holes = free_granules(region, lines_to_pass_over(region));
  const RunLengths runs = keep_runs(holes, divide_up(smallest_hole_bytes_, kGranuleBytes));
  // A region with no room may still be chosen to move, and the old holes say what was born live.
  if (runs.total == 0) return 0;
  holes_in(region) = holes;
  state_in(region).born_live = {};
  state_in(region).open.insert({0, kLinesPerRegion});
  region.set_list(list_for(runs.longest * kGranuleBytes));
  return runs.total * kGranuleBytes;
}

// A refill is asked for by whichever object comes next, so the requests are a sample of the sizes.
void CopyingSpace::adapt_to_requests() {
  const std::size_t smallest = smallest_request_.get();
  if (smallest == SIZE_MAX) return;
  smallest_request_.set(SIZE_MAX);
  smallest_hole_bytes_ = std::clamp(smallest, HoleCache::kSmallestBytes, kLineBytes);
}

// Each of the last sweep's holes ends at a survivor. Have nearly all of those survived again?
bool CopyingSpace::has_settled(const Region& region) const {
  constexpr std::size_t kSurvivorsPerDeath = 32;
  std::size_t survivors = 0;
  std::size_t deaths = 0;
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    const std::uint64_t holes = holes_in(region)[line];
    const std::uint64_t ends = (holes << 1) & ~holes;
    survivors += count_bits(ends);
    deaths += count_bits(ends & ~marks_in(region, line));
  }
  return deaths * kSurvivorsPerDeath < survivors;
}

// Where survivors go on dying, a region that was compacted would be as sparse again in a cycle or
// two. Where they have settled, one copy ends the fragmentation, and long buffers let Scopes rewind
// more. A region that is nearly empty costs next to nothing to move.
bool CopyingSpace::spare_churning_regions(std::size_t most_bytes) {
  bool has_spared = false;
  for_each_region([&](Region& region) {
    const std::size_t unused = saturating_subtract(region.bytes(), region.live_bytes);
    if (unused > most_bytes || region.live_bytes < region.bytes() / 8) return;
    if (!MoveChoice::is_candidate(region, pool_.cycle()) || has_settled(region)) return;
    region.retry_cycle = pool_.cycle() + 1;
    most_bytes -= unused;
    has_spared = true;
  });
  return has_spared;
}

}  // namespace tandem::detail
