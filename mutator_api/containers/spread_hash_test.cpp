// The hash that the maps give to text in place of the standard one.

#include "tandem/detail/spread_hash.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::test::spread_hash_test {

constexpr std::size_t kLongestText = 20;  // past the last length that has a rule of its own

std::uint64_t hash_of(std::string_view text) {
  return detail::spread_hash<std::hash<std::string_view>>(text);
}

// No two keys share a hash, and both ends of it, which the maps use, are evenly spread.
void expect_well_spread(const std::set<std::string>& keys) {
  std::set<std::uint64_t> hashes;
  std::array<std::size_t, 64> by_top{};
  std::array<std::size_t, 64> by_bottom{};
  for (const std::string& key : keys) {
    const std::uint64_t hash = hash_of(key);
    hashes.insert(hash);
    ++by_top[hash >> 58];
    ++by_bottom[hash % 64];
  }
  EXPECT_EQ(hashes.size(), keys.size());
  EXPECT_LT(std::ranges::max(by_top), keys.size() / 64 * 3 / 2);
  EXPECT_LT(std::ranges::max(by_bottom), keys.size() / 64 * 3 / 2);
}

TEST(HashOfText, TellsApartTextsThatDifferInLengthOrInOneByte) {
  std::set<std::string> keys{""};
  for (std::size_t length = 1; length <= kLongestText; ++length) {
    for (std::size_t index = 0; index < length; ++index) {
      for (int byte = 0; byte < 256; ++byte) {
        for (const char filling : {'\0', 'a', '\xff'}) {
          std::string key(length, filling);
          key[index] = static_cast<char>(byte);
          keys.insert(key);
        }
      }
    }
  }
  expect_well_spread(keys);
}

TEST(HashOfText, SpreadsNumbersWhereverTheyStandInTheText) {
  for (std::size_t padding = 0; padding < kLongestText; ++padding) {
    SCOPED_TRACE(padding);
    std::set<std::string> keys;
    for (int number = 0; number < 5000; ++number) {
      keys.insert(std::string(padding, '0') + std::to_string(number));
      keys.insert(std::to_string(number) + std::string(padding, ':') + "x");
    }
    expect_well_spread(keys);
  }
}

// AddressSanitizer also sees a read past either end of the copy.
TEST(HashOfText, DependsOnNothingAroundTheText) {
  const std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz";
  for (std::size_t length = 0; length <= kLongestText; ++length) {
    const std::string_view text = alphabet.substr(3, length);
    const std::vector<char> copy(text.begin(), text.end());
    EXPECT_EQ(hash_of({copy.data(), length}), hash_of(text));
  }
}

}  // namespace tandem::test::spread_hash_test
