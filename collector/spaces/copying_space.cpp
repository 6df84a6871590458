#include "collector/spaces/copying_space.h"

#include <algorithm>

namespace tandem::detail {
namespace {

// A smaller hole would cost more in refills than it is worth; it can hold any inline array.
constexpr std::size_t kSmallestHoleLines = 8;

}  // namespace

Buffer CopyingSpace::new_buffer(std::size_t cell_bytes, std::size_t alignment,
                                std::size_t wanted_bytes, Colour colour, Taker taker) {
  const std::size_t least = cell_bytes + std::max(alignment, kGranuleBytes);
  const Bytes memory = carve({.least_bytes = least,
                              .most_bytes = std::max(least, wanted_bytes),
                              .list = 0,
                              .run_length = 1,
                              .colour = colour,
                              .taker = taker})
                           .memory;
  if (memory.empty()) return {};
  return {address_of(memory.data()) + kGranuleBytes, address_of(memory.data()) + memory.size()};
}

std::size_t CopyingSpace::dead_bytes() const {
  std::size_t bytes = 0;
  pool_.for_each_region([&](const Region& region) {
    if (region.current_space() == space_ && region.live_bytes == 0 && region.is_closed() &&
        region.new_lines.empty()) {
      bytes += region.bytes();
    }
  });
  return bytes;
}

// Each run of old lines, but for the objects that were reached. No object crosses into a new line.
void CopyingSpace::poison_dead(const Region& region) const {
  std::byte* const start = table_.memory(region).data();
  const LineSet old_lines = holes(region, {}, 1);
  for (BitRange run; (run = old_lines.find(1, kLinesPerRegion, run.end())).count != 0;) {
    std::byte* dead = start + (run.first * kLineBytes);
    for (std::size_t line = run.first; line < run.end(); ++line) {
      // Relaxed: the collector wrote these marks itself.
      const std::uint64_t marks = table_.bits(region).marks[line].load(std::memory_order_relaxed);
      table_.for_each_object(region, line, marks, [&](Object* object) {
        std::byte* const cell = reinterpret_cast<std::byte*>(object) - kHeaderBytes;
        if (dead != cell) pool_.poison({dead, cell});
        dead = cell + header_of(object).peek().cell_bytes();
      });
    }
    pool_.poison({dead, start + (run.end() * kLineBytes)});
  }
}

LineSet CopyingSpace::reusable_lines(const Region& region) const {
  // Finding the holes reads every live header, which a dense region does not repay.
  if (region.live_bytes > kRegionBytes / 4 * 3) return {};
  LineSet live;
  const std::uintptr_t start = address_of(table_.memory(region).data());
  table_.for_each_reached_object(region, [&](const Object* object) {
    const std::size_t offset = address_of(object) - kHeaderBytes - start;
    const std::size_t end = divide_up(offset + header_of(object).peek().cell_bytes(), kLineBytes);
    live.insert({offset / kLineBytes, end - (offset / kLineBytes)});
  });
  return holes(region, live, kSmallestHoleLines);
}

}  // namespace tandem::detail
