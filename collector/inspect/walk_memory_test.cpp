// What a walk keeps is all found again, and gives way both as it grows and as it goes.

#include "collector/inspect/walk_memory.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "collector/testing/gives_way.h"

namespace tandem::detail::walk_memory_test {

constexpr std::size_t kMany = 20'000;

// Nothing reads these objects.
const Object* object_number(std::size_t number) {
  return pointer_at<const Object>((number + 1) * kGranuleBytes);
}

TEST(WalkMemory, AQueueGivesWayAsItGoes) {
  auto queue = std::make_unique<WalkQueue<int>>();
  queue->resize(kMany);
  EXPECT_TRUE(gives_way_often([&] { queue.reset(); }));
}

TEST(WalkMemory, LabelsGiveWayAtEachNewRegionAndAsTheyGo) {
  constexpr std::size_t kRegions = 64;
  auto labels = std::make_unique<WalkLabels>(kRegions + 1);
  EXPECT_TRUE(gives_way_often([&] {
    for (std::size_t region = 0; region < kRegions; ++region) (*labels)[region][region] = 1;
  }));
  for (std::size_t region = 0; region < kRegions; ++region) {
    const WalkLabels::OfRegion& found = (*labels)[region];
    EXPECT_EQ(labels->find(region), &found);
    EXPECT_EQ(found[region], 1);
    EXPECT_EQ(std::ranges::count(found, 0), found.size() - 1);
  }
  EXPECT_EQ(labels->find(kRegions), nullptr);
  EXPECT_TRUE(gives_way_often([&] { labels.reset(); }));
}

TEST(WalkMemory, AKeyGivesOutEachOfItsCellsOnceAndNoOthers) {
  auto cells = std::make_unique<CellsByKey>();
  EXPECT_TRUE(gives_way_often([&] {
    for (std::size_t cell = 0; cell < 2 * kMany; ++cell) {
      cells->add(object_number(cell % kMany), object_number(cell));
    }
  }));
  const auto cells_of = [&](std::size_t key) {
    std::vector<const Object*> found;
    cells->take(object_number(key), [&](const Object* cell) { found.push_back(cell); });
    return found;
  };
  for (std::size_t key = 0; key < kMany; ++key) {
    ASSERT_THAT(cells_of(key),
                ::testing::UnorderedElementsAre(object_number(key), object_number(key + kMany)));
    ASSERT_THAT(cells_of(key), ::testing::IsEmpty());
  }
  EXPECT_THAT(cells_of(kMany), ::testing::IsEmpty());
  EXPECT_TRUE(gives_way_often([&] { cells.reset(); }));
}

}  // namespace tandem::detail::walk_memory_test
