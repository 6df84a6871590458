#pragma once

// Arithmetic on bits, and searches that work on any bitmap a word at a time.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tandem/abi/layout.h"

namespace tandem::detail {

inline constexpr std::size_t kWordBits = 64;

constexpr std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << (index % kWordBits); }

constexpr std::size_t lowest_bit(std::uint64_t word) {
  return static_cast<std::size_t>(std::countr_zero(word));
}

// Not std::popcount, which is a call for the oldest x86-64. It adds up pairs, nibbles and bytes.
constexpr std::size_t count_bits(std::uint64_t word) {
  constexpr std::uint64_t kOnes = ~std::uint64_t{0} / 0xff;
  word -= (word >> 1) & (kOnes * 0x55);
  word = (word & (kOnes * 0x33)) + ((word >> 2) & (kOnes * 0x33));
  return (((word + (word >> 4)) & (kOnes * 0x0f)) * kOnes) >> (kWordBits - 8);
}

// Spreads every bit of `word` over the result, for hash tables.
constexpr std::uint64_t scramble(std::uint64_t word) {
  for (int round = 0; round < 2; ++round) word = (word ^ (word >> 32)) * kGoldenRatio;
  return word ^ (word >> 32);
}

// Positions in a bitmap.
struct BitRange {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] constexpr std::size_t end() const { return first + count; }
  bool operator==(const BitRange&) const = default;
};

// The lowest run of set bits in a word that is not zero.
constexpr BitRange lowest_run(std::uint64_t word) {
  const std::size_t first = lowest_bit(word);
  return {first, lowest_bit(~(word >> first))};
}

// `range` is not empty, and lies within one word.
constexpr std::uint64_t mask_of(BitRange range) {
  return (~std::uint64_t{0} >> (kWordBits - range.count)) << (range.first % kWordBits);
}

// Calls `function(word_index, mask)` for each word that `range` touches.
template <class Function>
constexpr void for_each_word(BitRange range, Function function) {
  for (std::size_t at = range.first; at < range.end();) {
    const std::size_t count = std::min(range.end() - at, kWordBits - (at % kWordBits));
    function(at / kWordBits, mask_of({at, count}));
    at += count;
  }
}

// The first run of at least `least` set bits in `within`, cut to at most `most`; empty if there is
// none. `word_at(index)` reads the bitmap.
template <class WordAt>
constexpr BitRange find_run(BitRange within, std::size_t least, std::size_t most, WordAt word_at) {
  BitRange run{within.first, 0};
  for (std::size_t at = within.first; at < within.end() && run.count < most;) {
    const std::size_t left = std::min(within.end() - at, kWordBits - (at % kWordBits));
    const std::uint64_t word = word_at(at / kWordBits) >> (at % kWordBits);
    if ((word & 1) != 0) {
      const std::size_t ones = std::min(left, lowest_bit(~word));
      run.count += ones;
      at += ones;
    } else {
      if (run.count >= least) break;
      at += std::min(left, lowest_bit(word));
      run = {at, 0};
    }
  }
  return run.count >= least ? BitRange{run.first, std::min(run.count, most)} : BitRange{};
}

// The highest set bit that is not above `highest`, in the words from `lowest_word` up.
template <class WordAt>
constexpr std::optional<std::size_t> find_last(std::size_t highest, std::size_t lowest_word,
                                               WordAt word_at) {
  std::size_t index = highest / kWordBits;
  std::uint64_t word = word_at(index) & mask_of({0, (highest % kWordBits) + 1});
  while (word == 0 && index > lowest_word) word = word_at(--index);
  if (word == 0) return std::nullopt;
  return (index * kWordBits) + lowest_bit(std::bit_floor(word));
}

}  // namespace tandem::detail
