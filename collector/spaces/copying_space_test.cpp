// How the copying space finds its holes, hands them out and finds objects in them: alone, with the
// test as both mutator and collector, and then in a Heap.

#include "collector/spaces/copying_space.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"

namespace tandem::detail::copying_space_test {

using test::kKiB;
using test::kMiB;

constexpr TypeInfo kBytesType{.fixed_bytes = 0,
                              .element_bytes = 1,
                              .alignment = 1,
                              .visit = nullptr,
                              .destroy = nullptr,
                              .name = "bytes"};

class Holes : public ::testing::Test {
 public:
  // Null at the cap. Fails the test if the cell overlaps one that is in use.
  Object* allocate(std::size_t bytes) {
    Object* object = buffer.bump(bytes, 1);
    if (object == nullptr) {
      Buffer next = cache.take(bytes);
      if (next.empty()) {
        const auto carved = space.carve({bytes, 8 * kKiB, colour, Taker::mutator}, cache);
        charged_bytes += carved.bytes;
        next = carved.buffer;
      }
      if (next.empty()) return nullptr;
      cache.add(std::exchange(buffer, next));
      object = buffer.bump(bytes, 1);
    }
    write_header(object, Header(kBytesType, bytes - kHeaderBytes));
    buffer.seal();
    const auto at = cells.emplace(address_of(object), Cell{bytes, colour}).first;
    if (at != cells.begin()) {
      EXPECT_LE(std::prev(at)->first + std::prev(at)->second.bytes, at->first);
    }
    if (std::next(at) != cells.end()) {
      EXPECT_LE(at->first + bytes, std::next(at)->first);
    }
    return object;
  }

  std::size_t fill(std::size_t bytes) {
    std::size_t count = 0;
    while (allocate(bytes) != nullptr) ++count;
    return count;
  }

  void start_era(Colour next) {
    colour = next;
    buffer = {};
    cache = {};
  }

  void begin_trace() {
    for (auto& [address, cell] : cells) cell.colour = Colour::from_space;
    pool.start_cycle(pool.cycle() + 1);
    space.begin_trace();
    start_era(Colour::live);
  }

  // `survives(number)` is asked of the FromSpace objects, in order of address.
  template <class Survives>
  void mark(Survives survives) {
    std::size_t number = 0;
    std::erase_if(cells, [&](const auto& entry) {
      auto* object = pointer_at<Object>(entry.first);
      EXPECT_EQ(header_of(object).peek().cell_bytes(), entry.second.bytes);
      if (entry.second.colour == Colour::live) return false;
      if (!survives(number++)) return true;
      EXPECT_TRUE(pool.table().mark_bit(object).try_set());
      pool.table().region_of(object).live_bytes += entry.second.bytes;
      pool.table().region_of(object).note_survivor(entry.second.bytes);
      return false;
    });
    space.end_trace();
  }

  void sweep() {
    space.sweep(MoveChoice::nothing());
    start_era(Colour::from_space);
    charged_bytes = 0;
  }

  void keep_one_in(std::size_t count) {
    begin_trace();
    mark([&](std::size_t number) { return number % count == 0; });
    sweep();
  }

  struct Cell {
    std::size_t bytes;
    Colour colour;
  };

  RegionPool pool{{.cap_bytes = 2 * kMiB,
                   .address_space_bytes = 2 * kMiB,
                   .huge_pages = false,
                   .poison = true}};
  CopyingSpace space{pool};
  Buffer buffer;
  HoleCache cache;
  Colour colour = Colour::from_space;
  std::map<std::uintptr_t, Cell> cells;
  std::size_t charged_bytes = 0;
};

TEST_F(Holes, TakeAsManyObjectsAsDiedAndAddUpToTheFreeBytes) {
  for (const std::size_t bytes : {48U, 64U, 272U, 1040U}) {
    SCOPED_TRACE(bytes);
    const std::size_t count = fill(bytes);
    keep_one_in(2);
    const std::size_t promised = space.free_bytes();
    EXPECT_GE(fill(bytes), count / 2 * 9 / 10);
    EXPECT_EQ(charged_bytes + space.free_bytes(), promised);
    EXPECT_LE(space.free_bytes(), promised / 20);
    begin_trace();
    mark([](std::size_t) { return false; });
    sweep();
    EXPECT_EQ(pool.used_bytes(), 0U);
  }
}

TEST_F(Holes, AreTheSameWhetherOrNotTheSweepReadsEveryHeader) {
  std::mt19937 random(1);  // NOLINT(*-msc*): the same run each time
  // The first regions have objects of one size, and the rest of several.
  while (
      allocate(64 + (pool.used_bytes() < 4 * kRegionBytes ? 0 : kGranuleBytes * (random() % 6))) !=
      nullptr) {
  }
  begin_trace();
  mark([&](std::size_t) { return random() % 3 != 0; });
  sweep();
  const std::size_t found = space.free_bytes();
  EXPECT_GT(found, pool.used_bytes() / 4);

  begin_trace();
  mark([](std::size_t) { return true; });
  space.for_each_region([](Region& region) { region.note_survivor(kRegionBytes); });
  sweep();
  EXPECT_EQ(space.free_bytes(), found);
}

TEST_F(Holes, StayOpenToSmallObjectsWhenALargeOneFindsNone) {
  fill(64);
  keep_one_in(2);
  const std::size_t promised = space.free_bytes();
  EXPECT_EQ(space.free_bytes_for(64), promised);
  EXPECT_EQ(space.free_bytes_for(kKiB), 0U);
  EXPECT_EQ(allocate(kKiB), nullptr);
  EXPECT_EQ(space.free_bytes(), promised);
  EXPECT_GE(fill(64) * 64, promised * 9 / 10);
}

TEST_F(Holes, DoNotCountIfNothingThatSmallIsAskedFor) {
  fill(64);
  space.adapt_to_requests();
  EXPECT_EQ(allocate(kKiB), nullptr);
  space.adapt_to_requests();
  keep_one_in(4);
  EXPECT_EQ(space.free_bytes(), 0U);

  EXPECT_EQ(allocate(64), nullptr);
  space.adapt_to_requests();
  keep_one_in(1);
  EXPECT_GT(space.free_bytes(), pool.used_bytes() / 2);
}

TEST_F(Holes, OpenEvenInDenseRegionsOnceThePoolIsEmpty) {
  const std::size_t count = fill(64);
  begin_trace();
  mark([](std::size_t number) { return number % 10 != 0; });
  sweep();
  EXPECT_GE(fill(64), count / 11);
}

TEST_F(Holes, AreFoundBetweenObjectsThatWereBornLive) {
  fill(64);
  keep_one_in(2);
  begin_trace();
  const std::size_t born_live = fill(64);
  mark([](std::size_t) { return false; });
  sweep();
  EXPECT_GE(fill(64), born_live * 9 / 10);
}

TEST_F(Holes, LeadAWordToEachObjectThatIsKnownAndToNoOther) {
  std::mt19937 random(1);  // NOLINT(*-msc*): the same run each time
  const auto allocate_some = [&] {
    for (int count = 0; count < 1500; ++count) {
      allocate(kGranuleBytes * (1 + (random() % (count % 16 == 0 ? 100 : 6))));
    }
  };
  for (int cycle = 0; cycle < 8; ++cycle) {
    allocate_some();
    begin_trace();
    const auto known = cells;
    allocate_some();
    const Bytes memory = pool.touched_memory();
    for (std::size_t offset = 0; offset < memory.size(); offset += kGranuleBytes) {
      const std::uintptr_t word = address_of(memory.data()) + offset;
      std::uintptr_t expected = 0;
      if (auto after = known.upper_bound(word); after != known.begin()) {
        const auto& [start, cell] = *std::prev(after);
        if (word < start + cell.bytes) expected = start;
      }
      ASSERT_EQ(address_of(Space::object_around(pool.table(), word)), expected) << cycle;
    }
    mark([&](std::size_t) { return random() % 2 == 0; });
    sweep();
  }
}

TEST_F(Holes, ReportAnOverwrittenHeaderThatWouldStopAWalkOrLeadItAstray) {
  Object* first = allocate(64);
  Object* second = allocate(64);
  begin_trace();
  for (const std::size_t bytes : {std::size_t{0}, kRegionBytes}) {
    write_header(second, Header::filler(bytes));
    EXPECT_DEATH(Space::object_around(pool.table(), address_of(first)),
                 "invariant buffers-can-be-walked");
  }
}

TEST_F(Holes, SpareARegionOnlyWhileItsSurvivorsDieAndWithinALimit) {
  std::size_t most_spared = SIZE_MAX;
  const auto is_moved_after = [&](auto survives) {
    begin_trace();
    mark(survives);
    space.spare_churning_regions(most_spared);
    const Region& region = pool.table().region_of(pointer_at<void>(cells.begin()->first));
    const bool is_moved = MoveChoice::sparsest(pool, space, 0, SIZE_MAX).takes(region);
    sweep();
    return is_moved;
  };
  fill(64);
  EXPECT_FALSE(is_moved_after([](std::size_t number) { return number % 2 == 0; }));
  fill(64);
  EXPECT_FALSE(is_moved_after([](std::size_t number) { return number % 3 == 0; }));

  std::set<std::uintptr_t> settled;
  for (const auto& [address, cell] : cells) settled.insert(address);
  fill(64);
  std::vector<bool> is_settled;
  is_settled.reserve(cells.size());
  for (const auto& [address, cell] : cells) is_settled.push_back(settled.contains(address));
  EXPECT_TRUE(is_moved_after([&](std::size_t number) -> bool { return is_settled[number]; }));

  most_spared = kKiB;
  EXPECT_TRUE(is_moved_after([](std::size_t number) { return number % 2 == 0; }));
}

}  // namespace tandem::detail::copying_space_test

namespace tandem::test::copying_space_test {

class SmallHoles : public HeapFixture {
 public:
  static constexpr std::size_t kCount = 40'000;

  // Every other Node dies, which is too little waste to move anything for.
  SmallHoles() {
    in_scope([&] {
      for (std::size_t i = 0; i < kCount; ++i) nodes->set(i, make<Node>(i));
    });
    heap.collect();
    old_regions = regions();
    in_scope([&] {
      for (std::size_t i = 1; i < kCount; i += 2) nodes->set(i, nullptr);
    });
    heap.collect();
  }

  // The garbage between them keeps a nursery from promoting its regions whole.
  void replace_the_dead() const {
    const Scope scope;
    for (std::size_t i = 1; i < kCount / 4; i += 2) {
      if (i % 4 == 1) nodes->set(i, make<Node>(i));
      nodes->set(i, make<Node>(i));
    }
  }

  [[nodiscard]] std::set<std::uintptr_t> regions() const {
    const Scope scope;
    std::set<std::uintptr_t> found;
    for (std::size_t i = 0; i < kCount; ++i) {
      const Node* node = nodes->get(i);
      if (node == nullptr) continue;
      EXPECT_EQ(node->value, i);
      found.insert(detail::address_of(node) / detail::kRegionBytes);
    }
    return found;
  }

  OnlyRequestedCycles only_requested{heap};
  Root<Nodes> nodes = make_rooted_array<Member<Node>>(kCount);
  std::set<std::uintptr_t> old_regions;
};
INSTANTIATE_TEST_SUITE_P(On, SmallHoles, moving_plan(), mode_name);

TEST_P(SmallHoles, TakeNewObjectsOrTheSurvivorsOfTheNursery) {
  replace_the_dead();
  for (int cycle = 0; plan() == Plan::generational && cycle < 2; ++cycle) {
    detail::Runtime::current().collect_young();
  }
  EXPECT_EQ(regions(), old_regions);
}

TEST_P(SmallHoles, AreUsedBeforeThePoolsLastRegions) {
  const detail::RegionPool& pool = detail::Runtime::current().parts.pool;
  const Scope scope;
  while (pool.available_bytes(detail::Taker::mutator) > kMiB) make_array<char>(30 * kKiB);
  replace_the_dead();
  EXPECT_EQ(regions(), old_regions);
}

TEST_P(SmallHoles, GiveNoObjectTheHashThatAnotherHasTakenAway) {
  std::vector<Pin<Node>> pins;  // so that no region is freed, and many lines are not emptied
  std::set<std::size_t> hashes;
  in_scope([&] {
    for (std::size_t i = 0; i < kCount; i += 2) {
      hashes.insert(identity_hash(nodes->get(i)));
      if (i % 50 == 0) pins.emplace_back(nodes->get(i));
    }
  });
  heap.compact();
  heap.collect();
  const Scope scope;
  for (std::size_t i = 0; i < kCount; i += 2) {
    ASSERT_TRUE(hashes.contains(identity_hash(nodes->get(i))));
  }
  for (std::size_t i = 0; i < kCount; ++i) {
    ASSERT_FALSE(hashes.contains(identity_hash(make<Node>())));
  }
}

}  // namespace tandem::test::copying_space_test
