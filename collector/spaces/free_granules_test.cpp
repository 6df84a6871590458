// The arithmetic on whole lines, against the same done a granule at a time.

#include "collector/spaces/free_granules.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <random>
#include <vector>

namespace tandem::detail {
namespace {

constexpr std::size_t kRegionGranules = kLinesPerRegion * kWordBits;

// Ranges of `shortest` to `longest` granules, with gaps of `least_gap` to `most_gap` between them.
// The last one ends with the region.
std::vector<BitRange> random_ranges(std::size_t shortest, std::size_t longest,
                                    std::size_t least_gap, std::size_t most_gap) {
  std::mt19937_64 random((shortest * kRegionGranules) + longest + most_gap);
  std::uniform_int_distribution length(shortest, longest);
  std::uniform_int_distribution gap(least_gap, most_gap);
  std::vector<BitRange> ranges;
  for (std::size_t end = kRegionGranules; end >= longest + most_gap;) {
    const std::size_t count = length(random);
    ranges.push_back({end - count, count});
    end -= count + gap(random);
  }
  return {ranges.rbegin(), ranges.rend()};
}

Granules granules_of(const std::vector<BitRange>& ranges) {
  Granules granules{};
  for (const BitRange range : ranges) {
    for (std::size_t at = range.first; at < range.end(); ++at) {
      granules.at(at / kWordBits) |= bit(at);
    }
  }
  return granules;
}

// `each` is the size of every object, or else 0.
Granules coverage_of(const std::vector<BitRange>& objects, std::size_t each) {
  Granules starts{};
  Ends ends{};
  for (const BitRange object : objects) {
    starts.at(object.first / kWordBits) |= bit(object.first);
    ends.at(object.end() / kWordBits) |= bit(object.end());
  }
  return covered_by(starts, each != 0 ? ends_of_equal(starts, each) : ends);
}

TEST(FreeGranules, ObjectsOfOneSizeCoverExactlyTheirOwn) {
  for (std::size_t each = 1; each < 255; ++each) {
    for (const std::size_t most_gap : {0U, 3U, 200U}) {
      const std::vector objects = random_ranges(each, each, 0, most_gap);
      ASSERT_EQ(coverage_of(objects, each), granules_of(objects)) << each << ", " << most_gap;
    }
  }
}

TEST(FreeGranules, ObjectsOfManySizesCoverExactlyTheirOwn) {
  for (const std::size_t longest : {2U, 9U, 64U, 65U, 300U, 2048U}) {
    for (const std::size_t most_gap : {0U, 1U, 7U, 200U}) {
      const std::vector objects = random_ranges(1, longest, 0, most_gap);
      ASSERT_EQ(coverage_of(objects, 0), granules_of(objects)) << longest << ", " << most_gap;
    }
  }
}

void check_keep_runs(std::vector<BitRange> runs, std::size_t least) {
  Granules granules = granules_of(runs);
  const RunLengths found = keep_runs(granules, least);
  std::erase_if(runs, [&](BitRange run) { return run.count < least; });
  RunLengths expected;
  for (const BitRange run : runs) {
    expected.total += run.count;
    expected.longest = std::max(expected.longest, std::bit_floor(run.count));
  }
  ASSERT_EQ(granules, granules_of(runs));
  ASSERT_EQ(found.total, expected.total);
  ASSERT_EQ(found.longest, expected.longest);
}

TEST(FreeGranules, OnlyRunsOfTheLeastLengthAreKept) {
  for (std::size_t least = 1; least <= kWordBits; ++least) {
    for (const std::size_t longest : {1U, 3U, 8U, 31U, 63U, 64U, 127U, 1000U}) {
      for (const std::size_t most_gap : {1U, 5U, 200U}) {
        SCOPED_TRACE(::testing::Message() << least << ", " << longest << ", " << most_gap);
        ASSERT_NO_FATAL_FAILURE(check_keep_runs(random_ranges(1, longest, 1, most_gap), least));
      }
    }
  }
}

TEST(FreeGranules, TheOnlyRunIsMeasuredWhereverItLies) {
  for (std::size_t first = 0; first <= kWordBits; ++first) {
    for (std::size_t count = 1; count <= (2 * kWordBits) + 1; ++count) {
      ASSERT_NO_FATAL_FAILURE(check_keep_runs({{first, count}}, 2)) << first << ", " << count;
    }
  }
  check_keep_runs({{0, kRegionGranules}}, kWordBits);
}

TEST(FreeGranules, RunsAreListedInOrderAndCutWhereTheLinesEnd) {
  for (const std::size_t longest : {1U, 6U, 64U, 500U}) {
    const std::vector runs = random_ranges(1, longest, 1, longest);
    for (const BitRange lines : {BitRange{0, kLinesPerRegion}, {7, 1}, {30, 16}, {250, 6}}) {
      std::vector<BitRange> expected;
      for (const BitRange run : runs) {
        const std::size_t first = std::max(run.first, lines.first * kWordBits);
        const std::size_t end = std::min(run.end(), lines.end() * kWordBits);
        if (first < end) expected.push_back({first, end - first});
      }
      std::vector<BitRange> found;
      for_each_run(granules_of(runs), lines, [&](BitRange run) { found.push_back(run); });
      ASSERT_TRUE(found == expected) << longest << ", " << lines.first;
    }
  }
}

TEST(FreeGranules, ABatchHasItsFirstHoleAndCutsNoShortOne) {
  constexpr std::size_t kWanted = 2000;  // more than the lines of a batch have
  const std::vector holes = random_ranges(2, 40, 1, 20);
  const Granules granules = granules_of(holes);
  for (const BitRange fit : holes) {
    const BitRange lines = batch_from(granules, fit, kWanted, kLinesPerRegion);
    ASSERT_EQ(lines.first, fit.first / kWordBits);
    ASSERT_GE(lines.end() * kWordBits, fit.end());
    ASSERT_LE(lines.end(), kLinesPerRegion);
    ASSERT_LE(lines.count, 32U);
    const std::size_t end = lines.end() * kWordBits;
    const auto cut = std::ranges::find_if(
        holes, [&](BitRange hole) { return hole.first < end && end < hole.end(); });
    ASSERT_TRUE(cut == holes.end() || lines.count == 32) << fit.first;
  }
}

TEST(FreeGranules, ABatchCutsALongHoleAfterWhatIsWantedOrAtItsLimit) {
  const Granules granules = granules_of({{0, kRegionGranules}});
  EXPECT_TRUE(batch_from(granules, {0, 4}, 2 * kWordBits, kLinesPerRegion) == (BitRange{0, 2}));
  EXPECT_TRUE(batch_from(granules, {0, 4}, 99 * kWordBits, kLinesPerRegion) == (BitRange{0, 99}));
  EXPECT_TRUE(batch_from(granules, {0, 4}, 99 * kWordBits, 50) == (BitRange{0, 50}));
}

}  // namespace
}  // namespace tandem::detail
