#pragma once

// From a key and its map's Hash to the 64 bits by which the map places it.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "tandem/abi/layout.h"

namespace tandem::detail {

inline std::uint64_t fold_product(std::uint64_t value) {
  const __uint128_t product = __uint128_t{value} * kGoldenRatio;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

template <class Word>
std::uint64_t word_in(std::string_view text, std::size_t offset) {
  Word word;
  std::memcpy(&word, text.data() + offset, sizeof word);
  return word;
}

// One word for a text. Its first and last bytes are read as words, which may overlap, so a short
// key needs no loop and no call. The standard hash would be a large part of its look-up.
inline std::uint64_t digest_of(std::string_view text) {
  const std::size_t size = text.size();
  const std::uint64_t seed = size * kGoldenRatio;
  if (size > 2 * sizeof(std::uint64_t)) return std::hash<std::string_view>{}(text);
  if (size > sizeof(std::uint64_t)) {
    return fold_product(seed + word_in<std::uint64_t>(text, 0)) +
           word_in<std::uint64_t>(text, size - sizeof(std::uint64_t));
  }
  if (size >= sizeof(std::uint32_t)) {
    return seed + word_in<std::uint32_t>(text, 0) +
           (word_in<std::uint32_t>(text, size - sizeof(std::uint32_t)) << 32);
  }
  if (size == 0) return seed;
  return seed + word_in<std::uint8_t>(text, 0) + (word_in<std::uint8_t>(text, size / 2) << 8) +
         (word_in<std::uint8_t>(text, size - 1) << 16);
}

// A program cannot specialise std::hash for these two, so any hash will do in its place.
template <class Hash, class View>
concept StandardHashOfText =
    (std::same_as<View, std::string_view> || std::same_as<View, std::string>) &&
    std::same_as<Hash, std::hash<View>>;

// The maps use both ends of a hash, and std::hash of an integer is the integer. After one fold,
// keys that go up in some steps would still crowd together.
template <class Hash, class View>
std::uint64_t spread_hash(const View& view) {
  static_assert(std::is_empty_v<Hash>,
                "tandem: a map makes its Hash anew, so it can have no state");
  if constexpr (StandardHashOfText<Hash, View>) {
    return fold_product(fold_product(digest_of(view)));
  } else {
    return fold_product(fold_product(Hash{}(view)));
  }
}

}  // namespace tandem::detail
