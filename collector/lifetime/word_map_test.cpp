// A WordMap keeps its entries as it grows, and when it is refused the memory to.

#include "collector/lifetime/word_map.h"

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <memory_resource>
#include <new>
#include <vector>

namespace tandem::detail::word_map_test {

TEST(WordMaps, GrowUntilMemoryIsRefusedAndLoseNothing) {
  std::vector<std::byte> room(std::size_t{1} << 20);
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size(),
                                            std::pmr::null_memory_resource());
  WordMap<int> map(arena);
  std::array<int, 7> values{};
  const auto value_for = [&](std::size_t number) { return &values[number % values.size()]; };
  EXPECT_EQ(map.get(0), nullptr);

  std::size_t count = 0;
  EXPECT_THROW(for (;; ++count) map.set(count * kGranuleBytes, value_for(count)), std::bad_alloc);
  EXPECT_GT(count, 10'000U);
  EXPECT_EQ(map.get(count * kGranuleBytes), nullptr);
  for (std::size_t number = 0; number < count; ++number) {
    ASSERT_EQ(map.get(number * kGranuleBytes), value_for(number));
    map.set(number * kGranuleBytes, value_for(number + 1));  // which needs no memory
    ASSERT_EQ(map.get(number * kGranuleBytes), value_for(number + 1));
  }
}

}  // namespace tandem::detail::word_map_test
