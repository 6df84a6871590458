#pragma once

// Arithmetic on the bitmap of a region's holes: a sweep works it out from where the objects start
// and end, and a thread takes a batch of it. It goes 64 granules at a time. Going from hole to hole
// would cost mispredicted branches at each, and a sparse region has thousands.

#include <array>
#include <cstddef>
#include <cstdint>

#include "collector/heap/line_set.h"

namespace tandem::detail {

// A bit for each granule of a region, and so a word for each line.
using Granules = std::array<std::uint64_t, kLinesPerRegion>;

// A bit for the granule after the last of each object. The last word takes those that end with the
// region, and nothing reads it.
using Ends = std::array<std::uint64_t, kLinesPerRegion + 1>;

// For objects that take `granules` each.
Ends ends_of_equal(const Granules& starts, std::size_t granules);
// For objects of any size, in the region that begins at the address `region`.
Ends ends_by_headers(const Granules& starts, std::uintptr_t region);

// The granules that some objects cover, which must not overlap.
Granules covered_by(const Granules& starts, const Ends& ends);

// Calls `function(BitRange)` for each run of set bits in `lines`, cut where those begin and end.
template <class Function>
[[gnu::always_inline]] inline void for_each_run(const Granules& granules, BitRange lines,
                                                Function function) {
  std::size_t first = 0;
  std::uint64_t is_open = 0;  // a run from `first` has reached the end of the last line
  for (std::size_t line = lines.first; line <= lines.end(); ++line) {
    const std::uint64_t word = line < lines.end() ? granules[line] : 0;
    if (is_open != 0 && ~word == 0) continue;
    const std::uint64_t follows = (word << 1) | is_open;
    std::uint64_t starts = word & ~follows;
    first = is_open != 0 ? first : (line * kWordBits) + lowest_bit(starts);
    starts &= starts - 1 + is_open;
    for (std::uint64_t ends = follows & ~word; ends != 0; ends &= ends - 1) {
      function(BitRange{first, (line * kWordBits) + lowest_bit(ends) - first});
      first = (line * kWordBits) + lowest_bit(starts);
      starts &= starts - 1;
    }
    is_open = word >> (kWordBits - 1);
  }
}

struct RunLengths {
  std::size_t total = 0;    // of their lengths
  std::size_t longest = 0;  // rounded down to a power of two
};

// Clears each run of set bits that is shorter than `least`, which is 1 to 64, and sums up the rest.
RunLengths keep_runs(Granules& granules, std::size_t least);

// The lines to hand out with `fit`, the first hole that is large enough. They hold about `wanted`
// granules, and lie below the line `limit`. They go on rather than cut a short hole, whose pieces
// might fit nothing.
BitRange batch_from(const Granules& holes, BitRange fit, std::size_t wanted, std::size_t limit);

}  // namespace tandem::detail
