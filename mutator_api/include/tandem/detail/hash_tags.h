#pragma once

// Seven bits of the hash of each of eight cells, in one word, as in a Swiss table. A look-up tests
// them all at once. That spares it the branches that no processor could predict, and so lets its
// cache misses overlap those of the next look-up.

#include <bit>
#include <cstddef>
#include <cstdint>

namespace tandem::detail {

// A cell has a byte. Its low seven bits are the tag, which is 0 if the cell is vacant. Its high bit
// is a flag for the holder's own use.
class HashTags {
 public:
  static constexpr std::size_t kCells = 8;

  // Some of the cells: the high bit of each one's byte. `cells & (cells - 1)` drops the first.
  using Cells = std::uint64_t;

  // From bits that neither a segment's index nor its directory uses.
  static std::uint64_t tag_for(std::uint64_t hash) {
    const std::uint64_t tag = (hash >> 10) & kTagBits;
    return tag + static_cast<std::uint64_t>(tag == 0);
  }

  static std::size_t first(Cells cells) {
    return static_cast<std::size_t>(std::countr_zero(cells)) / 8;
  }
  // The first at or after `start`, going round.
  static std::size_t first_from(Cells cells, std::size_t start) {
    return (start + first(std::rotr(cells, static_cast<int>(8 * start)))) % kCells;
  }
  // The same cells, with one bit each.
  static std::uint64_t packed(Cells cells) { return (cells * 0x0002'0408'1020'4081) >> 56; }

  // No byte borrows from the next, and only one whose tag is equal keeps its high bit.
  [[nodiscard]] Cells matching(std::uint64_t tag) const {
    return (kFlags - ((bytes_ & ~kFlags) ^ (tag * kOnes))) & kFlags;
  }
  [[nodiscard]] Cells vacant() const { return matching(0); }
  [[nodiscard]] Cells taken_from(std::size_t cell) const {
    return ~vacant() & (kFlags << (8 * cell));
  }

  [[nodiscard]] std::uint64_t tag(std::size_t cell) const {
    return (bytes_ >> (8 * cell)) & kTagBits;
  }
  [[nodiscard]] bool is_flagged(std::size_t cell) const { return (bytes_ & flag_of(cell)) != 0; }

  // The cell is vacant.
  void take(std::size_t cell, std::uint64_t tag) { bytes_ |= tag << (8 * cell); }
  void vacate(std::size_t cell) { bytes_ &= ~(kTagBits << (8 * cell)); }
  void flag(std::size_t cell) { bytes_ |= flag_of(cell); }

 private:
  static constexpr std::uint64_t kTagBits = 0x7f;
  static constexpr std::uint64_t kOnes = 0x0101'0101'0101'0101;
  static constexpr std::uint64_t kFlags = kOnes << 7;

  static std::uint64_t flag_of(std::size_t cell) { return std::uint64_t{0x80} << (8 * cell); }

  std::uint64_t bytes_ = 0;
};

}  // namespace tandem::detail
