#include "collector/spaces/mark_sweep_space.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <utility>

#include "collector/spaces/cell_cutting.h"
#include "collector/telemetry/points.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kFirstCellGranule =
    divide_up(sizeof(CellTables) + kHeaderBytes, kGranuleBytes);

// What a thread takes at once, so that an idle one holds little.
constexpr std::size_t kMostBytesAtOnce = 8 * kLineBytes;

// Of each list that is not a class's own, so that no allocation takes long.
constexpr std::size_t kRegionsToTry = 8;

Bytes cell_memory(Object* cell, std::size_t cell_bytes) {
  return {reinterpret_cast<std::byte*>(cell) - kHeaderBytes, cell_bytes};
}

// It was last touched a cycle ago, and is likely to be the next that this thread takes.
void prefetch_line(const std::byte* line, std::size_t cell_bytes) {
  for (std::size_t at = 0; at < kLineBytes; at += std::max(cell_bytes, arch::kCacheLineBytes)) {
    __builtin_prefetch(pointer_at<void>(address_of(line) + at), 1);
  }
}

// The list of the spare regions whose gaps are about this large.
std::size_t spare_list_for(std::size_t granules) {
  return kSizeClasses + lowest_bit(std::bit_floor(granules));
}

}  // namespace

CellTables& MarkSweepSpace::tables_of(const Region& region) const {
  return CellTables::around(table_.memory(region).data());
}

// Of the spare regions, it counts those that are sure to serve.
std::size_t MarkSweepSpace::free_bytes_in(std::size_t size_class) const {
  if (size_class >= kSizeClasses) return 0;
  std::size_t total = lists_[size_class].free_bytes();
  const std::size_t step = size_class_bytes(size_class) / kGranuleBytes;
  for (std::size_t list = spare_list_for((2 * step) - 1); list < lists_.size(); ++list) {
    total += lists_[list].free_bytes();
  }
  return total;
}

Region* MarkSweepSpace::new_region(std::size_t run_length, std::size_t list,
                                   std::size_t cell_bytes) {
  Region* region = take_run(run_length, list, Taker::mutator).region;
  if (region == nullptr) return nullptr;
  const std::size_t step = cell_bytes / kGranuleBytes;
  const BitRange cells = cells_within(
      {kFirstCellGranule, (region->bytes() / kGranuleBytes) - kFirstCellGranule}, step);
  region->cells = {.first_offset = static_cast<std::uint32_t>(cells.first * kGranuleBytes),
                   .count = static_cast<std::uint32_t>(cells.count / step),
                   .bytes = cell_bytes};
  region->free_bytes = cells.count * kGranuleBytes;
  add_starts(*::new (table_.memory(*region).data()) CellTables{}, cells, step);
  adopt(*region);
  return region;
}

// A region of another list, with its free memory cut for this class. Unless it `takes_any`, it
// passes over one of whose room the class could use little.
Region* MarkSweepSpace::take_over(std::size_t list, std::size_t size_class, bool takes_any) {
  const std::size_t cell_bytes = size_class_bytes(size_class);
  const std::size_t step = cell_bytes / kGranuleBytes;
  Region* found = nullptr;
  std::size_t tries = 0;
  lists_[list].take_each([&](Region& region) {
    if (region.has_mixed_cells() || region.cells.bytes != cell_bytes) {
      CellTables& tables = tables_of(region);
      const std::size_t line = state_of<State>(table_, region).next_line;
      std::size_t usable = 0;
      for_each_gap(tables, line,
                   [&](BitRange gap) { usable += cells_within(gap, step).count * kGranuleBytes; });
      if (usable == 0 || (!takes_any && usable < region.free_bytes / 4)) {
        put_back(region);
        return ++tries == kRegionsToTry;
      }
      region.mix_cells();
      for_each_gap(tables, line, [&](BitRange gap) { recut(tables, gap, step); });
      region.free_bytes = usable;
    }
    region.set_list(static_cast<std::uint8_t>(size_class));
    found = &region;
    return true;
  });
  return found;
}

// The class's own regions come first, then the spare ones, then the pool. At the cap it takes room
// from other classes too.
Region* MarkSweepSpace::take_region(std::size_t size_class) {
  const std::size_t cell_bytes = size_class_bytes(size_class);
  Region* region = nullptr;
  const auto look = [&] {
    lists_[size_class].take_each([&](Region& open) { return (region = &open) != nullptr; });
    for (std::size_t list = spare_list_for(cell_bytes / kGranuleBytes);
         region == nullptr && list < lists_.size(); ++list) {
      region = take_over(list, size_class, false);
    }
    return region != nullptr;
  };
  if (!look_before_taking(1, Taker::mutator, look)) region = new_region(1, size_class, cell_bytes);
  for (std::size_t list = lists_.size(); region == nullptr && list-- != 0;) {
    region = take_over(list, size_class, true);
  }
  return region;
}

CellCache MarkSweepSpace::take_cells(std::size_t size_class, std::size_t wanted_bytes,
                                     Colour colour) {
  Region* region = take_region(size_class);
  if (region == nullptr) return {};
  return take_lines(*region, size_class_bytes(size_class), std::min(wanted_bytes, kMostBytesAtOnce),
                    colour);
}

// Its region is full at once, and so is never on a list.
Object* MarkSweepSpace::take_huge_cell(std::size_t cell_bytes, Colour colour) {
  constexpr std::size_t kFirst = align_up(kFirstCellGranule * kGranuleBytes, kMaxObjectAlignment);
  const std::size_t run_length = divide_up(kFirst + cell_bytes, kRegionBytes);
  Region* region = new_region(run_length, 0, (run_length * kRegionBytes) - kFirst);
  if (region == nullptr) return nullptr;
  return reinterpret_cast<Object*>(take_lines(*region, region->cells.bytes, 0, colour).take());
}

// The region has a free cell. Gives up ownership of it.
CellCache MarkSweepSpace::take_lines(Region& region, std::size_t cell_bytes,
                                     std::size_t wanted_bytes, Colour colour) {
  reach(Point::carving_region);
  const CellTables& tables = tables_of(region);
  auto& state = state_of<State>(table_, region);
  const auto free_in = [&](std::size_t line) {
    return tables.starts_in(line) & ~tables.taken[line];
  };
  while (free_in(state.next_line) == 0) ++state.next_line;
  const std::size_t first = state.next_line;
  const bool is_whole = tables.taken[first] == 0;
  sanitizer::acquire(&pool_);
  std::size_t bytes = 0;
  for (bool goes_on = true; goes_on;) {
    const std::size_t line = state.next_line++;
    if (colour == Colour::live) {
      // Relaxed: each object there is published by a release store that comes later.
      table_.bits(region).marks[line].fetch_or(free_in(line), std::memory_order_relaxed);
    } else {
      state.known.note_handed_out({line, 1}, colour);
    }
    prefetch_line(table_.memory(region).data() + (state.next_line * kLineBytes), cell_bytes);
    // The thread may never use some of these cells, and an ambiguous word must find no object
    // there.
    table_.for_each_object(region, line, free_in(line), [&](Object* cell) {
      sanitizer::allow(cell_memory(cell, cell_bytes));
      write_header(cell, Header::filler(0));
      bytes += cell_bytes;
    });
    goes_on = is_whole && bytes < wanted_bytes && state.next_line < kLinesPerRegion &&
              tables.taken[state.next_line] == 0 && free_in(state.next_line) != 0;
  }
  const CellCache cache{.line = table_.memory(region).data() + (first * kLineBytes),
                        .free = free_in(first),
                        .bytes = static_cast<std::uint32_t>(bytes),
                        .more_lines = static_cast<std::uint8_t>(state.next_line - first - 1),
                        .is_alone_in_line = is_whole && (free_in(first) & 1) != 0};
  note_carving(region, bytes, colour);
  allocated_.add(bytes);
  stamp_era(region, {first, state.next_line - first});
  put_back(region);
  return cache;
}

void MarkSweepSpace::forget_trace(Region& region) {
  if (region.is_empty()) return;
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    auto& marks = table_.bits(region).marks[line];
    // Relaxed: a grace period has passed since the last mark was made, and another follows.
    state_of<State>(table_, region).known.add_starts(line, marks.load(std::memory_order_relaxed));
    marks.store(0, std::memory_order_relaxed);
  }
}

Object* MarkSweepSpace::find_object(const Region& region, std::uintptr_t address) {
  const std::size_t offset = address - address_of(table_.memory(region).data());
  if (offset < region.cells.first_offset) return nullptr;
  Object* cell = table_.object_at(StoredWord{address});
  const std::size_t line = line_of(address_of(cell));
  KnownObjects& known = state_of<State>(table_, region).known;
  const std::uint64_t handed_out =
      known.untraced().contains(line)
          ? tables_of(region).starts_in(line) & ~tables_of(region).taken[line]
          : 0;
  const bool is_known =
      ((known.starts_in(line) | handed_out) & bit(address_of(cell) / kGranuleBytes)) != 0;
  return is_known && !header_of(cell).peek().is_filler() ? cell : nullptr;
}

// Relaxed, here and below: the marks of new cells came with the ownership of the region.
std::size_t MarkSweepSpace::find_room(Region& region) {
  auto& taken = tables_of(region).taken;
  std::size_t in_use = 0;
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    taken[line] = table_.bits(region).marks[line].load(std::memory_order_relaxed);
    in_use += count_bits(taken[line]);
  }
  // `free_bytes` is still what its class has left unused since the last sweep.
  const bool was_idle = std::exchange(state_of<State>(table_, region).next_line, 0) == 0 &&
                        region.free_bytes >= kRegionBytes / 2;
  if (was_idle || region.has_mixed_cells()) return make_spare(region);
  return (region.cells.count - in_use) * region.cells.bytes;
}

// Puts the region with those whose gaps are like its own. Returns its room.
std::size_t MarkSweepSpace::make_spare(Region& region) {
  std::array<std::size_t, kSpareLists> granules_by_list{};
  std::size_t total = 0;
  for_each_gap(tables_of(region), 0, [&](BitRange gap) {
    granules_by_list[spare_list_for(gap.count) - kSizeClasses] += gap.count;
    total += gap.count;
  });
  std::size_t list = kSpareLists - 1;
  for (std::size_t larger = 0; 2 * (larger += granules_by_list[list]) < total;) --list;
  region.set_list(static_cast<std::uint8_t>(kSizeClasses + list));
  if (region.has_mixed_cells()) return total * kGranuleBytes;
  return total * kGranuleBytes / region.cells.bytes * region.cells.bytes;
}

void MarkSweepSpace::poison_dead(const Region& region) const {
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    const std::uint64_t marks = table_.bits(region).marks[line].load(std::memory_order_relaxed);
    table_.for_each_object(
        region, line, tables_of(region).starts_in(line) & ~marks,
        [&](Object* cell) { pool_.poison(cell_memory(cell, region.bytes_of_cell(cell))); });
  }
}

}  // namespace tandem::detail
