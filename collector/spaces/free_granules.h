#pragma once

// Works out a region's free granules from where its objects start and end, 64 at a time. Going
// from gap to gap instead would cost a mispredicted branch at each, and a sparse region has
// thousands.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "collector/heap/line_set.h"

namespace tandem::detail {

// A bit for each granule of a region, and so a word for each line.
using Granules = std::array<std::uint64_t, kLinesPerRegion>;

// Is told of a region's objects line by line, in order, and says which granules they cover. Read as
// numbers, the bitmap of their ends less the bitmap of their starts is just that. They must not
// overlap.
class Coverage {
 public:
  // For an object that starts in the line that comes next. `end` is the granule after its last.
  void note_end(std::size_t end) { ends_[end / kWordBits] |= bit(end); }

  // The same for all the objects of `line`, if each takes `granules`.
  void note_ends(std::size_t line, std::uint64_t starts, std::size_t granules) {
    if (starts == 0) return;
    const std::size_t shift = granules % kWordBits;
    const std::size_t word = line + (granules / kWordBits);
    ends_[word] |= starts << shift;
    ends_[word + 1] |= starts >> 1 >> (kWordBits - 1 - shift);
  }

  std::uint64_t covered_in(std::size_t line, std::uint64_t starts) {
    const std::uint64_t covered = ends_[line] - starts - borrow_;
    borrow_ = covered >> (kWordBits - 1);  // an object reaches the end of the line
    return covered;
  }

 private:
  std::array<std::uint64_t, kLinesPerRegion + 2> ends_{};
  std::uint64_t borrow_ = 0;
};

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

// The bits of `word` at which `length` set bits begin, which may go on into `next`. `length` is 1
// to 64.
constexpr std::uint64_t starts_of_runs(std::uint64_t word, std::uint64_t next, std::size_t length) {
  for (std::size_t known = 1; known < length;) {
    const std::size_t step = std::min(known, length - known);
    word &= (word >> step) | (next << (kWordBits - step));
    next &= next >> step;
    known += step;
  }
  return word;
}

struct RunLengths {
  std::size_t total = 0;    // of their lengths
  std::size_t longest = 0;  // rounded down to a power of two
};

// Clears each run of set bits that is shorter than `least`, which is 1 to 64, and sums up the rest.
inline RunLengths keep_runs(Granules& granules, std::size_t least) {
  RunLengths runs{.longest = std::bit_floor(least)};
  std::uint64_t carried = 0;  // the part of this line that kept runs reach into from the last
  std::size_t open_run = 0;   // the length of the run that reaches the start of this line
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    const std::uint64_t word = granules[line];
    if (word == 0) {
      open_run = 0;
      continue;
    }
    const std::uint64_t next = line + 1 < kLinesPerRegion ? granules[line + 1] : 0;
    std::uint64_t kept = starts_of_runs(word, next, least);
    std::uint64_t beyond = 0;
    for (std::size_t known = 1; known < least;) {
      const std::size_t step = std::min(known, least - known);
      beyond |= (beyond << step) | (kept >> (kWordBits - step));
      kept |= kept << step;
      known += step;
    }
    granules[line] = kept | std::exchange(carried, beyond);
    runs.total += count_bits(granules[line]);

    open_run += static_cast<std::size_t>(std::countr_one(word));
    runs.longest = std::max(runs.longest, std::bit_floor(open_run));
    if (~word != 0) open_run = static_cast<std::size_t>(std::countl_one(word));
    while (2 * runs.longest < kWordBits && starts_of_runs(word, 0, 2 * runs.longest) != 0) {
      runs.longest *= 2;
    }
  }
  return runs.total == 0 ? RunLengths{} : runs;
}

}  // namespace tandem::detail
