#include "collector/spaces/free_granules.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "collector/support/counter.h"
#include "tandem/abi/header.h"

namespace tandem::detail {
namespace {

// A thread writes to each hole as it takes it, so this bounds the time of one refill.
constexpr std::size_t kLinesOfBatch = 16;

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

}  // namespace

Ends ends_of_equal(const Granules& starts, std::size_t granules) {
  const std::size_t lines = granules / kWordBits;
  const std::size_t shift = granules % kWordBits;
  Ends ends{};
  for (std::size_t line = 0; line + lines < kLinesPerRegion; ++line) {
    ends[line + lines] |= starts[line] << shift;
    ends[line + lines + 1] = starts[line] >> 1 >> (kWordBits - 1 - shift);
  }
  return ends;
}

// Each header is a cache miss, so it is read only once those of many more objects are on their way.
Ends ends_by_headers(const Granules& starts, std::uintptr_t region) {
  constexpr std::size_t kHeadersAhead = 16;
  const auto header_at = [region](std::size_t granule) -> const HeaderWord& {
    return header_of(pointer_at<void>(region + (granule * kGranuleBytes)));
  };
  Ends ends{};
  std::array<std::size_t, kHeadersAhead> queue;
  std::size_t queued = 0;
  const auto read = [&](std::size_t granule) {
    const std::size_t end = granule + (header_at(granule).peek().cell_bytes() / kGranuleBytes);
    ends[end / kWordBits] |= bit(end);
  };
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    for (std::uint64_t rest = starts[line]; rest != 0; rest &= rest - 1) {
      std::size_t& place = queue[queued % queue.size()];
      if (queued++ >= queue.size()) read(place);
      place = (line * kWordBits) + lowest_bit(rest);
      __builtin_prefetch(&header_at(place));
    }
  }
  std::ranges::for_each(std::span(queue).first(std::min(queued, queue.size())), read);
  return ends;
}

// Read as numbers, the bitmap of the ends less the bitmap of the starts is just that.
Granules covered_by(const Granules& starts, const Ends& ends) {
  Granules covered;
  std::uint64_t borrow = 0;
  for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
    covered[line] = ends[line] - starts[line] - borrow;
    borrow = covered[line] >> (kWordBits - 1);  // an object reaches the end of the line
  }
  return covered;
}

RunLengths keep_runs(Granules& granules, std::size_t least) {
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

BitRange batch_from(const Granules& holes, BitRange fit, std::size_t wanted, std::size_t limit) {
  BitRange lines{fit.first / kWordBits, 0};
  const auto take_line = [&] {
    wanted = saturating_subtract(wanted, count_bits(holes[lines.end()]));
    ++lines.count;
  };
  while (lines.end() * kWordBits < fit.end()) take_line();
  while (wanted != 0 && lines.count < kLinesOfBatch && lines.end() < limit) take_line();

  const auto cuts_hole = [&] {
    return ((holes[lines.end() - 1] >> (kWordBits - 1)) & holes[lines.end()]) != 0;
  };
  while (lines.end() < limit && cuts_hole()) {
    const std::size_t longest_uncut = wanted + (2 * fit.count);
    const BitRange rest =
        find_run({lines.end() * kWordBits, (limit - lines.end()) * kWordBits}, 1, longest_uncut + 1,
                 [&](std::size_t line) { return holes[line]; });
    if (rest.count > longest_uncut) {
      return {lines.first, lines.count + divide_up(wanted, kWordBits)};
    }
    // The whole lines of that hole need no counting, and a new region has hundreds.
    wanted = saturating_subtract(wanted, rest.count / kWordBits * kWordBits);
    lines.count += rest.count / kWordBits;
    if (rest.count % kWordBits != 0) take_line();
    if (lines.count >= 2 * kLinesOfBatch) break;
  }
  return lines;
}

}  // namespace tandem::detail
