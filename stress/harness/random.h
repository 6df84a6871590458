#pragma once

#include <cstddef>
#include <cstdint>

namespace tandem::stress {

// The golden ratio's share of 2^64. It is odd, so multiplying by it loses nothing.
inline constexpr std::uint64_t kSpread = 0x9e3779b97f4a7c15;

// Every bit of the result depends on every bit of `value`.
constexpr std::uint64_t scramble(std::uint64_t value) {
  for (int round = 0; round < 2; ++round) value = (value ^ (value >> 32)) * kSpread;
  return value ^ (value >> 32);
}

// Small and quick, and the same sequence on every platform.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(scramble(seed)) {}

  std::uint64_t next() { return scramble(state_ += kSpread); }
  std::uint32_t next32() { return static_cast<std::uint32_t>(next()); }

  // `bound` is from 1 to 2^32.
  std::size_t below(std::size_t bound) { return (std::uint64_t{next32()} * bound) >> 32; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  // From 1 to 2^bits, with each order of magnitude about as likely as any other.
  std::size_t magnitude(unsigned bits) { return 1 + below(std::size_t{1} << below(bits + 1)); }

  template <class Range>
  auto& among(Range& range) {
    return range[below(range.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace tandem::stress
