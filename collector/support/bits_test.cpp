// Bit ranges, and the small structures that the heap builds from words.

#include "collector/support/bits.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "collector/heap/size_classes.h"
#include "collector/support/atomic_bitmap.h"
#include "collector/support/index_stack.h"

namespace tandem::detail {
namespace {

using Bitmap = std::array<std::uint64_t, 3>;
constexpr std::size_t kBits = 3 * kWordBits;

bool is_set(const Bitmap& bitmap, std::size_t index) {
  return (bitmap.at(index / kWordBits) & bit(index)) != 0;
}

BitRange find_run_bit_by_bit(const Bitmap& bitmap, BitRange within, std::size_t least,
                             std::size_t most) {
  for (std::size_t first = within.first; first < within.end(); ++first) {
    std::size_t count = 0;
    while (count < most && first + count < within.end() && is_set(bitmap, first + count)) ++count;
    if (count >= least) return {first, count};
  }
  return {};
}

TEST(Bits, LowestRunIsFoundAtEveryPlaceAndLength) {
  for (std::size_t first = 0; first < kWordBits; ++first) {
    for (std::size_t count = 1; first + count <= kWordBits; ++count) {
      const std::uint64_t higher = first + count < kWordBits - 1 ? bit(kWordBits - 1) : 0;
      ASSERT_TRUE(lowest_run(mask_of({first, count}) | higher) == (BitRange{first, count}));
    }
  }
}

TEST(Bits, AreCountedAsTheStandardLibraryCountsThem) {
  for (std::size_t count = 1; count <= kWordBits; ++count) {
    const std::uint64_t run = mask_of({0, count});
    for (const std::uint64_t word : {run, ~run, scramble(run), scramble(run) | scramble(count)}) {
      EXPECT_EQ(count_bits(word), static_cast<std::size_t>(std::popcount(word))) << word;
    }
  }
}

TEST(Bits, ForEachWordCoversExactlyItsRange) {
  for (std::size_t first = 0; first <= kBits; ++first) {
    for (std::size_t end = first; end <= kBits; ++end) {
      Bitmap covered{};
      for_each_word({first, end - first},
                    [&](std::size_t word, std::uint64_t mask) { covered.at(word) ^= mask; });
      Bitmap expected{};
      for (std::size_t i = first; i < end; ++i) expected.at(i / kWordBits) |= bit(i);
      ASSERT_TRUE(covered == expected) << first << " to " << end;
    }
  }
}

TEST(Bits, FindRunAgreesWithASearchBitByBit) {
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  for (const Bitmap& bitmap :
       {Bitmap{}, Bitmap{kAll, kAll, kAll}, Bitmap{kAll << 60, kAll, 7}, Bitmap{0, 0, kAll << 63},
        Bitmap{0xf0ff'0f3c'5555'0001, 0xffff'0000'ffff'ff7f, 0x8000'0fff'ffff'ffff}}) {
    for (std::size_t first = 0; first < kBits; ++first) {
      for (const std::size_t end : {first, (first + kBits) / 2, kBits}) {
        for (const std::size_t least : {1U, 2U, 9U, 64U, 71U}) {
          for (const std::size_t most : {least, least + 5, kBits}) {
            const BitRange within{first, end - first};
            ASSERT_TRUE(
                find_run(within, least, most, [&](std::size_t i) { return bitmap.at(i); }) ==
                find_run_bit_by_bit(bitmap, within, least, most))
                << first << " to " << end << ", " << least << " to " << most << " bits";
          }
        }
      }
    }
  }
}

TEST(AtomicBitmap, TakesAllOfARangeOrNothing) {
  AtomicBitmap bitmap(kBits);
  bitmap.set({10, 150});
  EXPECT_FALSE(bitmap.try_take({10, 151}));
  EXPECT_EQ(bitmap.count({0, kBits}), 150U);
  EXPECT_TRUE(bitmap.try_take({60, 80}));
  EXPECT_FALSE(bitmap.try_take({139, 1}));
  EXPECT_EQ(bitmap.count({0, kBits}), 70U);
}

TEST(SizeClasses, EachCellGetsTheSmallestClassThatHoldsAndAlignsIt) {
  for (std::size_t alignment = kGranuleBytes; alignment <= kMaxObjectAlignment; alignment *= 2) {
    std::size_t smallest = 0;
    for (std::size_t bytes = kGranuleBytes; bytes <= size_class_bytes(kSizeClasses - 1);
         bytes += kGranuleBytes) {
      while (size_class_bytes(smallest) < bytes || size_class_bytes(smallest) % alignment != 0) {
        ++smallest;
      }
      ASSERT_EQ(size_class_for(bytes, alignment), smallest) << bytes << " at " << alignment;
    }
  }
}

TEST(SizeClasses, GrowByAQuarterAtMostAndEndAtTwoCellsARegion) {
  for (std::size_t size_class = 4; size_class < kSizeClasses; ++size_class) {
    EXPECT_LE(size_class_bytes(size_class), size_class_bytes(size_class - 1) / 4 * 5);
  }
  const std::size_t largest = size_class_bytes(kSizeClasses - 1);
  EXPECT_LE((2 * largest) + kMaxObjectAlignment, kRegionBytes);
  EXPECT_GE(size_class_for(largest + kGranuleBytes, kGranuleBytes), kSizeClasses);
}

struct LinkedIndices {
  void push(std::uint32_t index) { stack.push(index, links.at(index)); }
  std::optional<std::uint32_t> pop() {
    return stack.pop([this](std::uint32_t index) -> auto& { return links.at(index); });
  }

  IndexStack stack;
  std::array<IndexStack::Link, 3> links{};
};

TEST(IndexStack, PopsInReverseOrder) {
  LinkedIndices indices;
  for (const std::uint32_t index : {1U, 0U, 2U}) indices.push(index);
  for (const std::uint32_t index : {2U, 0U, 1U}) EXPECT_TRUE(indices.pop() == index);
  EXPECT_FALSE(indices.pop().has_value());
}

TEST(IndexStack, IsNotFooledByATopThatLeftAndCameBack) {
  LinkedIndices indices;
  for (const std::uint32_t index : {0U, 1U, 2U}) indices.push(index);
  IndexStack::Link stale_link{indices.links[2].load()};
  bool has_interfered = false;
  const auto popped = indices.stack.pop([&](std::uint32_t index) -> auto& {
    if (has_interfered) return indices.links.at(index);
    has_interfered = true;
    indices.pop();
    indices.pop();
    indices.push(2);
    return stale_link;
  });
  EXPECT_TRUE(popped == 2U);
  EXPECT_TRUE(indices.pop() == 0U);
  EXPECT_FALSE(indices.pop().has_value());
}

}  // namespace
}  // namespace tandem::detail
