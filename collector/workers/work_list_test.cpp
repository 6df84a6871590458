// A WorkList keeps its items through each long step, and gives way during it.

#include "collector/workers/work_list.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory_resource>
#include <new>
#include <ranges>
#include <vector>

#include "collector/testing/gives_way.h"

namespace tandem::detail::work_list_test {

using Numbers = WorkList<std::size_t>;

// They take 24 MiB.
constexpr std::size_t kMany = std::size_t{3} << 20;

Numbers counting_up_to(std::size_t count) {
  Numbers numbers;
  while (numbers.size() < count) numbers.push_back(numbers.size());
  return numbers;
}

bool counts_up_to(const auto& numbers, std::size_t count) {
  return std::ranges::equal(numbers, std::views::iota(std::size_t{0}, count));
}

TEST(WorkLists, GiveWayAsTheyFillGrowSortAndGo) {
  EXPECT_FALSE(gives_way_often([] {}));

  Numbers numbers;
  EXPECT_TRUE(gives_way_often([&] { numbers = Numbers(kMany, 7); }));
  EXPECT_EQ(std::ranges::count(numbers, 7U), kMany);
  EXPECT_TRUE(gives_way_often([&] { numbers = {}; }));

  constexpr std::size_t kFull = std::size_t{1} << 16;
  numbers = counting_up_to(kFull);
  ASSERT_EQ(numbers.capacity(), kFull);
  EXPECT_TRUE(gives_way_often([&] { numbers.push_back(kFull); }));
  EXPECT_TRUE(gives_way_often([&] { numbers.sort(std::greater()); }));
  EXPECT_TRUE(counts_up_to(std::views::reverse(numbers), kFull + 1));
}

TEST(WorkLists, AreCountedAsSideMemoryUntilTheyGo) {
  const std::size_t before = side_memory_bytes.get();
  Numbers numbers = counting_up_to(kMany / 8);
  EXPECT_TRUE(counts_up_to(numbers, kMany / 8));
  EXPECT_EQ(side_memory_bytes.get(), before + (numbers.capacity() * sizeof(std::size_t)));
  numbers = {};
  EXPECT_EQ(side_memory_bytes.get(), before);
}

TEST(WorkLists, LoseNothingWhenMemoryIsRefused) {
  std::vector<std::byte> room(std::size_t{1} << 16);
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size(),
                                            std::pmr::null_memory_resource());
  WorkList<std::size_t, std::pmr::polymorphic_allocator<std::size_t>> numbers(&arena);
  std::size_t count = 0;
  EXPECT_THROW(for (;; ++count) numbers.push_back(count), std::bad_alloc);
  EXPECT_GT(count, 1000U);
  EXPECT_TRUE(counts_up_to(numbers, count));
}

}  // namespace tandem::detail::work_list_test
