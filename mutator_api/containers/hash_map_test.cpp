// HashMap against std::unordered_map.

#include "tandem/hash_map.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <ranges>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/testing/heap_fixture.h"
#include "tandem/vector.h"

namespace tandem::test::hash_map_test {

using Names = HashMap<Member<String>, Member<Node>>;
using Model = std::unordered_map<std::string, std::size_t>;
// Its segments have few cells, so it needs many.
using Wide = HashMap<std::size_t, std::array<std::size_t, 31>>;

static_assert(std::ranges::forward_range<Names> && std::ranges::forward_range<const Wide> &&
              std::ranges::sized_range<Names> && is_movable_v<Names>);

void do_random_operation(Names& map, Model& model, const std::string& key, std::size_t value) {
  const auto found = map.find(key);
  ASSERT_EQ(found != map.end(), model.contains(key));
  ASSERT_TRUE(found == map.end() || found->second->value == model[key]);
  switch (value % 5) {
    case 0:
      ASSERT_EQ(map.insert(make_string(key), make<Node>(value)).second,
                model.emplace(key, value).second);
      break;
    case 1:
      ASSERT_EQ(map.insert_or_assign(key, make<Node>(value)).second,
                model.insert_or_assign(key, value).second);
      break;
    case 2: map[key] = make<Node>(model[key] = value); break;
    default: ASSERT_EQ(map.erase(key), model.erase(key));
  }
  ASSERT_EQ(map.size(), model.size());
}

using HashMaps = HeapFixture;
INSTANTIATE_TEST_SUITE_P(, HashMaps, every_mode(), mode_name);

TEST_P(HashMaps, AgreeWithTheStandardMapOnRandomOperations) {
  const Root<Names> map = make_rooted<Names>();
  Model model;
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): a failure must come back
  for (const std::size_t keys : {10UL, 6000UL, 300UL}) {
    for (int step = 0; step < (keys == 6000 ? 2000 : 300); ++step) {
      const Scope scope;
      const std::string key = std::to_string(random() % keys);
      ASSERT_NO_FATAL_FAILURE(do_random_operation(*map, model, key, random()));
    }
    heap.compact();
    const Scope scope;
    Model seen;
    for (auto at = map->begin(); at != map->end();) {
      EXPECT_TRUE(seen.emplace(*at->first, at->second->value).second);
      at = at->second->value % 7 == 0 ? map->erase(at) : std::next(at);
    }
    ASSERT_TRUE(seen == model);
    std::erase_if(model, [](const auto& entry) { return entry.second % 7 == 0; });
  }
}

TEST_P(HashMaps, GrowPastOneForkWhileAScanGoesOn) {
  constexpr std::size_t kLasting = 3000;
  constexpr std::size_t kCount = 24'000;  // more than 512 segments hold
  const Root<Wide> map = make_rooted<Wide>();
  std::size_t next = 0;
  const auto add_until = [&](std::size_t end) {
    for (; next < end; ++next) in_scope([&] { (*map)[next].back() = next; });
  };
  add_until(kLasting);
  std::vector<int> meetings(kCount);
  std::uint64_t cursor = 0;
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    in_scope([&] { cursor = map->scan(cursor, [&](auto& entry) { ++meetings[entry.first]; }); });
    add_until(std::min(next + 100, kCount));
  } while (cursor != 0);
  EXPECT_EQ(std::count(meetings.begin(), meetings.begin() + kLasting, 1), kLasting);
  EXPECT_EQ(std::ranges::max(meetings), 1);

  heap.compact();
  const Scope scope;
  EXPECT_EQ(std::distance(map->begin(), map->end()), kCount);
  for (std::size_t key = 0; key < kCount; ++key) ASSERT_EQ(map->at(key).back(), key);
  EXPECT_TRUE(throws<std::out_of_range>("use find()", [&] { (void)map->at(kCount); }));
}

TEST_P(HashMaps, DoNotGrowWhenKeysComeAndGo) {
  const Root<Wide> map = make_rooted<Wide>();
  for (std::size_t key = 0; key < 10'000; ++key) {
    const Scope scope;
    map->try_emplace(key);
    ASSERT_EQ(map->erase(key - 20), key < 20 ? 0 : 1);
  }
  heap.collect();
  EXPECT_LT(heap.stats().live_bytes, 32 * kKiB);  // two segments take more
}

TEST_P(HashMaps, GiveMemoryBackAsTheyShrink) {
  constexpr std::size_t kCount = 3000;
  const Root<Wide> map = make_rooted<Wide>();
  const auto bytes_after = [&](const std::function<void()>& action) {
    in_scope([&] { action(); });
    heap.compact();
    return heap.stats().live_bytes;
  };
  const auto fill_and_thin = [&] {
    for (std::size_t key = 0; key < kCount; ++key) (*map)[key].back() = key;
    erase_if(*map, [](const auto& entry) { return entry.first % 50 != 0; });
  };
  const auto churn = [&] {
    for (std::size_t key = kCount; key < 2 * kCount; ++key) map->erase(map->try_emplace(key).first);
  };
  const std::size_t sparse = bytes_after(fill_and_thin);
  EXPECT_LT(bytes_after(churn), sparse / 3);
  bytes_after(fill_and_thin);
  EXPECT_LT(bytes_after([&] { map->rehash(0); }), sparse / 3);
  const auto erase_all_but_one = [&] {
    for (std::size_t key = 50; key < kCount; key += 50) {
      const std::size_t* kept = &map->at(0).back();
      ASSERT_EQ(map->at(key).back(), key);
      map->erase(key);
      ASSERT_EQ(kept, &map->at(0).back());
    }
  };
  bytes_after(fill_and_thin);
  EXPECT_LT(bytes_after(erase_all_but_one), 32 * kKiB);  // two segments take more
  EXPECT_LT(bytes_after([&] { map->erase(0); }), kKiB);
}

TEST_P(HashMaps, KnowObjectsByIdentityAndHoldContainersByValue) {
  using Lists = HashMap<Member<Node>, Vector<Member<Node>>>;
  const Root<Lists> map = make_rooted<Lists>();
  std::vector<Root<Node>> keys;
  for (std::size_t i = 0; i < 500; ++i) {
    const Scope scope;
    keys.emplace_back(make_watched_node(0));
    (*map)[keys.back().get()].push_back(make_watched_node(i));
  }
  heap.compact();
  in_scope([&] {
    for (std::size_t i = 0; i < 500; ++i) EXPECT_EQ(map->at(keys[i].get()).front()->value, i);
    EXPECT_FALSE(map->contains(make<Node>()));
    map->erase(keys[7].get());
  });
  keys.clear();
  EXPECT_EQ(deaths_after_a_cycle(), 2);
  in_scope([&] { map->clear(); });
  EXPECT_EQ(deaths_after_a_cycle(), 1000);
}

struct FewHashes {
  std::size_t operator()(std::size_t key) const { return key % 7; }
};

// A cell of one byte is no larger than its tag.
TEST_P(HashMaps, FindKeysThatOverflowedTheirGroupsWhileOthersComeAndGo) {
  const Scope scope;
  HashSet<std::uint8_t, FewHashes> set;
  std::array<bool, 256> model{};
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): a failure must come back
  for (const std::size_t keys : {20UL, 256UL, 90UL}) {
    for (int step = 0; step < 1500; ++step) {
      const auto key = static_cast<std::uint8_t>(random() % keys);
      ASSERT_EQ(set.contains(key), model[key]);
      model[key] = !model[key];
      ASSERT_TRUE(model[key] ? set.insert(key).second : set.erase(key) == 1);
    }
    ASSERT_EQ(std::distance(set.begin(), set.end()), std::ranges::count(model, true));
  }
}

struct CountingEqual {
  static inline std::size_t calls = 0;
  bool operator()(std::uint64_t left, std::uint64_t right) const {
    ++calls;
    return left == right;
  }
};

// std::hash leaves an integer as it is, and addresses and identifiers often go up in such steps.
TEST(HashMapLookUps, SeldomCompareAnotherKeyWhateverTheStepBetweenKeys) {
  constexpr std::uint64_t kCount = 1400;  // nearly as many as two segments hold
  const Heap heap;
  for (unsigned shift = 0; shift <= 52; ++shift) {
    const Scope scope;
    HashSet<std::uint64_t, std::hash<std::uint64_t>, CountingEqual> set;
    for (std::uint64_t i = 0; i < kCount; ++i) set.insert(i << shift);
    CountingEqual::calls = 0;
    for (std::uint64_t i = 0; i < 2 * kCount; ++i) ASSERT_EQ(set.contains(i << shift), i < kCount);
    EXPECT_LT(CountingEqual::calls, kCount + (kCount / 4)) << "a step of 2^" << shift;
  }
}

struct Constant {
  std::size_t operator()(std::size_t /*key*/) const { return 1; }
};

TEST_P(HashMaps, RefuseTooManyEqualHashes) {
  const Scope scope;
  auto& map = *make<HashMap<std::size_t, Wide::mapped_type, Constant>>();
  EXPECT_TRUE(throws<std::length_error>("the same hash", [&] {
    for (std::size_t key = 0; key < 1000; ++key) map[key].back() = key;
  }));
  ASSERT_EQ(map.size(), 48);
  for (std::size_t key = 0; key < 48; ++key) EXPECT_EQ(map.at(key).back(), key);
}

TEST_P(HashMaps, LoseNothingAtTheCap) {
  const Scope scope;
  Wide& map = *make<Wide>();
  std::size_t count = 0;
  EXPECT_TRUE(throws<std::bad_alloc>("at its cap", [&] {
    for (;; ++count) map[count].back() = count;
  }));
  EXPECT_EQ(map.size(), count);
  for (std::size_t key = 0; key < count; ++key) ASSERT_EQ(map.at(key).back(), key);
}

}  // namespace tandem::test::hash_map_test
