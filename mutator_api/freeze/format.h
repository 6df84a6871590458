#pragma once

// The constants of docs/frozen-format.md.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tandem/freeze.h"

namespace tandem::detail::frozen {

static_assert(std::endian::native == std::endian::little && sizeof(Slot) == sizeof(std::uint64_t),
              "numbers and fields are written as they lie in memory");

inline constexpr std::string_view kMagic = "\x89TANDEM\n";
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::size_t kBlockBytes = std::size_t{64} << 10;

// What a file holds in place of a reference.
class Word {
 public:
  explicit Word(std::uint64_t bits) : bits_(bits) {}

  // The same marks, on another object.
  [[nodiscard]] Word with_object(std::size_t number) const {
    return Word(((number + 1) << kMarkBits) | marks());
  }

  [[nodiscard]] std::uint64_t bits() const { return bits_; }
  [[nodiscard]] bool is_integer() const { return (bits_ >> 63) != 0; }
  [[nodiscard]] bool has_object() const { return !is_integer() && bits_ != marks(); }
  [[nodiscard]] std::size_t number() const { return (bits_ >> kMarkBits) - 1; }
  [[nodiscard]] std::uint64_t marks() const { return bits_ & ((1U << kMarkBits) - 1); }

 private:
  static constexpr unsigned kMarkBits = 2;
  std::uint64_t bits_;
};

[[noreturn]] inline void throw_corrupt(const std::string& what) {
  throw ThawError(ThawError::Cause::corrupt,
                  "tandem: the frozen graph is corrupt: " + what + "; use another copy of it");
}

}  // namespace tandem::detail::frozen
