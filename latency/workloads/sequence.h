#pragma once

#include <cstdint>

namespace tandem::latency {

using Word = std::uint64_t;

inline constexpr Word kGolden = 0x9E3779B97F4A7C15;

// The random numbers that drive a workload, and the checksum of what it reads back.
class Sequence {
 public:
  Word next() {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 7;
    state_ ^= state_ << 17;
    return state_;
  }

  // `bound` is at most 2^32.
  Word below(Word bound) { return ((next() >> 32) * bound) >> 32; }

  void mix(Word value) { checksum_ = (checksum_ * 31) + value; }

  [[nodiscard]] Word checksum() const { return checksum_; }

 private:
  Word state_ = kGolden;
  Word checksum_ = 0;
};

}  // namespace tandem::latency
