// What the spaces pack, move, reuse and give back: the choice alone, and then in a Heap.

#include "collector/spaces/move_choice.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "collector/spaces/copying_space.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"

namespace tandem::test {
namespace {

using detail::kRegionBytes;
using detail::MoveChoice;
using detail::Region;

constexpr std::size_t kEighth = kRegionBytes / 8;

class Choice : public ::testing::Test {
 public:
  Region& add_region(std::size_t live_bytes) { return add_region(live_bytes, space); }
  Region& add_region(std::size_t live_bytes, detail::CopyingSpace& owner) const {
    detail::HoleCache holes;
    const detail::Buffer whole =
        owner
            .carve({kNodeBytes, kRegionBytes, detail::Colour::from_space, detail::Taker::mutator},
                   holes)
            .buffer;
    Region& region = pool.table().region_of(detail::pointer_at<void>(whole.cursor));
    region.live_bytes = live_bytes;
    return region;
  }

  [[nodiscard]] MoveChoice sparsest(std::size_t tolerated_waste) const {
    return MoveChoice::sparsest(pool, space, tolerated_waste, SIZE_MAX);
  }

  detail::RegionPool pool{{.cap_bytes = 8 * kMiB,
                           .address_space_bytes = 8 * kMiB,
                           .huge_pages = false,
                           .poison = false}};
  detail::CopyingSpace space{pool};
  detail::CopyingSpace other_space{pool};
};

TEST_F(Choice, TakesTheSparsestUntilTheWasteIsTolerable) {
  const Region& sparse = add_region(kEighth);
  const Region& half = add_region(4 * kEighth);
  const Region& dense = add_region(7 * kEighth);
  add_region(1, other_space);
  EXPECT_FALSE(MoveChoice::nothing().takes(sparse));
  EXPECT_FALSE(sparsest(11 * kEighth).takes(sparse));
  EXPECT_TRUE(sparsest(4 * kEighth).takes(sparse));
  EXPECT_FALSE(sparsest(4 * kEighth).takes(half));
  EXPECT_TRUE(sparsest(0).takes(half));
  EXPECT_FALSE(sparsest(0).takes(dense));
}

TEST_F(Choice, CountsOnTheHolesOfTheRegionsThatItLeaves) {
  for (const std::size_t live_bytes : {kEighth / 8, 4 * kEighth}) {
    detail::CopyingSpace owner(pool);
    std::vector<Region*> regions(12);
    for (Region*& region : regions) region = &add_region(live_bytes, owner);
    MoveChoice choice = MoveChoice::sparsest(pool, owner, 0, 0);
    std::size_t holes = 0;
    for (const Region* region : regions)
      holes += choice.takes(*region) ? 0 : kRegionBytes - live_bytes;
    EXPECT_GE(choice.chosen_live_bytes(), 2 * live_bytes);
    EXPECT_LE(choice.chosen_live_bytes(), holes / 4);
    for (Region* region : regions) owner.release(*region);
  }
}

TEST_F(Choice, PassesOverRegionsThatAreYoungDyingOrBackedOff) {
  Region& young = add_region(kEighth);
  young.carved_bytes = kEighth;
  Region& with_new_objects = add_region(kEighth);
  with_new_objects.has_new_objects = true;
  Region& dying = add_region(kEighth);
  dying.holds_dying_object = true;
  Region& backed_off = add_region(kEighth);
  backed_off.retry_cycle = 1;
  for (const Region* region : {&young, &with_new_objects, &dying, &backed_off}) {
    EXPECT_FALSE(sparsest(0).takes(*region));
  }
  EXPECT_FALSE(MoveChoice::all_before(1, SIZE_MAX).takes(dying));
  pool.start_cycle(1);
  EXPECT_TRUE(sparsest(0).takes(backed_off));
}

TEST_F(Choice, TakesEveryOlderRegionWithinItsBudget) {
  const Region& first = add_region(kRegionBytes);
  const Region& second = add_region(kRegionBytes);
  const Region& small = add_region(kEighth);
  pool.start_cycle(1);
  MoveChoice choice = MoveChoice::all_before(1, kRegionBytes + kEighth);
  EXPECT_FALSE(choice.takes(add_region(1)));
  EXPECT_TRUE(choice.takes(first));
  EXPECT_FALSE(choice.ran_out_of_budget());
  EXPECT_FALSE(choice.takes(second));
  EXPECT_TRUE(choice.ran_out_of_budget());
  EXPECT_TRUE(choice.takes(small));
  EXPECT_EQ(choice.chosen_live_bytes(), kRegionBytes + kEighth);
  EXPECT_EQ(choice.chosen_region_bytes(), 2 * kRegionBytes);
}

// Arrays of one size, each of which has its number at both ends.
class Population {
 public:
  Population(std::size_t bytes_each, std::size_t total_bytes) : arrays_(total_bytes / bytes_each) {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Scope scope;
      arrays_[i] = make_array<std::size_t>(bytes_each / sizeof(std::size_t));
      arrays_[i]->set(0, i);
      arrays_[i]->set(arrays_[i]->size() - 1, i);
    }
  }

  void keep_one_in(std::size_t count) {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (i % count != 0) arrays_[i].reset();
    }
  }

  [[nodiscard]] bool is_intact() const {
    const Scope scope;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Words* array = arrays_[i].get();
      if (array != nullptr && (array->get(0) != i || array->get(array->size() - 1) != i))
        return false;
    }
    return true;
  }

  // Those in which the elements of some array start.
  [[nodiscard]] std::set<std::uintptr_t> regions() const {
    std::set<std::uintptr_t> regions;
    for (const Root<Words>& array : arrays_) {
      if (array) regions.insert(address_of_elements(array) / kRegionBytes);
    }
    return regions;
  }

 private:
  std::vector<Root<Words>> arrays_;
};

using Spaces = HeapFixture;
INSTANTIATE_TEST_SUITE_P(On, Spaces, every_plan(), mode_name);

TEST_P(Spaces, PackBodiesIntoSharedRegions) {
  for (const std::size_t bytes : {5 * kKiB, 20 * kKiB, 50 * kKiB, 100 * kKiB}) {
    heap.collect();
    const Population bodies(bytes, 4 * kMiB);
    EXPECT_LE(bodies.regions().size() * kRegionBytes, 5 * kMiB) << bytes;
  }
}

TEST_P(Spaces, MoveSparseObjectsAndBodiesInOrdinaryCycles) {
  for (const std::size_t bytes : {kKiB, 8 * kKiB, 64 * kKiB}) {
    SCOPED_TRACE(bytes);
    const auto moved = [&] {
      return bytes == kKiB ? heap.stats().objects_moved : heap.stats().large_objects_moved;
    };
    heap.collect();
    const auto moved_before = moved();
    Population population(bytes, 12 * kMiB);
    population.keep_one_in(7);
    heap.collect();
    EXPECT_EQ(moved() != moved_before, moves());
    // The live data, and the waste that the pacer tolerates: an eighth of the cap at most.
    const std::size_t allowed = (12 * kMiB / 7) + (heap.stats().max_heap_bytes / 8);
    EXPECT_EQ(population.regions().size() * kRegionBytes <= allowed, moves());
    EXPECT_TRUE(population.is_intact());
  }
}

TEST_P(Spaces, LeaveADenseHeapAloneInOrdinaryCycles) {
  const OnlyRequestedCycles only_requested(heap);  // a young cycle would promote some by copying
  const Population objects(kKiB, 6 * kMiB);
  const Population bodies(8 * kKiB, 6 * kMiB);
  heap.collect();
  EXPECT_EQ(heap.stats().objects_moved, 0U);
  EXPECT_EQ(heap.stats().large_objects_moved, 0U);
}

// Each of these leaves much of its region unused, however it is packed.
TEST_P(Spaces, MoveNoBodyThatWouldTakeAsMuchElsewhere) {
  const OnlyRequestedCycles only_requested(heap);
  for (const std::size_t bytes : {(4 * kKiB) + 8, 206 * kKiB, kMiB + 16}) {
    heap.collect();
    // No more, because large pages leave less of the cap, and no cycle would end a wait for memory.
    const Population bodies(bytes, 14 * kMiB);
    heap.collect();
    EXPECT_EQ(heap.stats().large_objects_moved, 0U) << bytes;
  }
}

TEST_P(Spaces, MoveNoObjectThatWouldNeedAsMuchPaddingElsewhere) {
  struct alignas(256) Aligned {
    void visit(Visitor& visitor) const { visitor(next); }
    Member<Node> next;
  };
  const OnlyRequestedCycles only_requested(heap);
  constexpr std::size_t kCount = 20 * kMiB / (2 * sizeof(Aligned));
  const Root<Array<Member<Aligned>>> all = make_rooted_array<Member<Aligned>>(kCount);
  in_scope([&] {
    for (std::size_t i = 0; i < kCount; ++i) {
      all->set(i, make<Aligned>());
      if (i % 2 == 0) all->get(i)->next = make<Node>();
    }
  });
  heap.collect();
  EXPECT_EQ(heap.stats().objects_moved, 0U);
}

TEST_P(Spaces, ReuseHolesThatAreNotWorthMovingFor) {
  for (const std::size_t bytes : {kKiB, 8 * kKiB}) {
    if (bytes == kKiB && plan() == Plan::generational) continue;  // a nursery takes whole regions
    SCOPED_TRACE(bytes);
    heap.collect();
    Population old(bytes, 2 * kMiB);
    const std::set<std::uintptr_t> old_regions = old.regions();
    old.keep_one_in(30);
    heap.collect();
    const Population young(bytes, kMiB);
    std::size_t new_regions = 0;
    for (const std::uintptr_t region : young.regions())
      new_regions += 1 - old_regions.count(region);
    EXPECT_LE(new_regions, 1U);  // a cycle may own the open regions for a moment
    EXPECT_TRUE(old.is_intact());
    EXPECT_TRUE(young.is_intact());
  }
}

using FullPool = ModeFixture;
INSTANTIATE_TEST_SUITE_P(On, FullPool, every_mode(), mode_name);

// Pins stand for whatever keeps a chosen region from being emptied, such as a LongScope's claims.
TEST_P(FullPool, LeavesRoomToAllocateWhenEveryRegionIsWorthMoving) {
  Heap heap(options(8 * kMiB));
  const auto try_array = [] { return try_make_array<std::size_t>(kKiB / sizeof(std::size_t)); };
  std::map<std::uintptr_t, Pin<Words>> one_in_each_region;
  {
    const Scope scope;
    while (Words* array = try_array()) {
      one_in_each_region.try_emplace(detail::address_of(array) / kRegionBytes, array);
    }
  }
  for (int cycle = 0; cycle < 3; ++cycle) {
    heap.collect();
    // Under `stress` another sweep may be holding that room just now, and only a LongScope waits.
    const auto allocates_in = [&](const auto& /*scope*/) { return try_array() != nullptr; };
    EXPECT_TRUE(is_stressed() ? allocates_in(LongScope()) : allocates_in(Scope())) << cycle;
  }
}

TEST_P(Spaces, GiveFreeMemoryBackOnCompaction) {
  {
    const Population objects(kKiB, 10 * kMiB);
    const Population bodies(2 * kMiB, 10 * kMiB);
    EXPECT_GT(heap.stats().committed_bytes, 20 * kMiB);
  }
  heap.compact();
  EXPECT_LT(heap.stats().committed_bytes, 8 * kMiB);
}

TEST_P(Spaces, CompactScatteredSurvivorsOfMixedSizes) {
  std::vector<Population> populations;
  for (const std::size_t bytes : {kKiB / 2, 3 * kKiB, 9 * kKiB, 64 * kKiB}) {
    populations.emplace_back(bytes, 5 * kMiB);
  }
  for (Population& population : populations) population.keep_one_in(10);
  heap.compact();
  EXPECT_EQ(heap.stats().committed_bytes < 12 * kMiB, moves());
  for (const Population& population : populations) EXPECT_TRUE(population.is_intact());
}

}  // namespace
}  // namespace tandem::test
