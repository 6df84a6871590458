// ConcurrentMap against std::unordered_map, and against itself on several threads.

#include "tandem/concurrent_map.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <ranges>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/testing/heap_fixture.h"

namespace tandem::test::concurrent_map_test {

using Names = ConcurrentMap<Member<String>, Member<Node>>;
using Counts = ConcurrentMap<std::size_t, std::size_t>;
using Model = std::unordered_map<std::string, std::size_t>;

static_assert(std::ranges::forward_range<Names> && is_movable_v<Names>);

// 0 stands for no value.
std::size_t number_of(std::optional<Node*> node) { return node ? (*node)->value : 0; }

void do_random_operation(Names& map, Model& model, std::mt19937_64& random) {
  const std::string key = "key " + std::to_string(random() % 1500);
  const std::size_t before = model.contains(key) ? model[key] : 0;
  const std::optional<Node*> held = map.get(key);
  ASSERT_EQ(number_of(held), before);

  Node* node = make<Node>(1 + (random() % 1'000'000));
  const bool is_right = held && random() % 2 == 0;
  Node* expected = is_right ? *held : node;
  std::size_t after = node->value;
  switch (random() % 6) {
    case 0:
    case 1:
      ASSERT_EQ(map.insert(make_string(key), node), before == 0);
      if (before != 0) after = before;
      break;
    case 2: ASSERT_EQ(number_of(map.insert_or_assign(key, node)), before); break;
    case 3:
      ASSERT_EQ(map.replace(key, expected, node), is_right);
      if (!is_right) after = before;
      break;
    case 4:
      ASSERT_EQ(map.erase(key, expected), is_right);
      after = is_right ? 0 : before;
      break;
    default: ASSERT_EQ(number_of(map.erase(key)), before); after = 0;
  }
  model[key] = after;
  if (after == 0) model.erase(key);
  ASSERT_EQ(map.size(), model.size());
}

using ConcurrentMaps = HeapFixture;
INSTANTIATE_TEST_SUITE_P(, ConcurrentMaps, every_mode(), mode_name);

TEST_P(ConcurrentMaps, AgreeWithTheStandardMapOnRandomOperations) {
  const Root<Names> map = make_rooted<Names>();
  Model model;
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): a failure must come back
  for (int round = 0; round < 4; ++round) {
    for (int step = 0; step < 2000; ++step) {
      const Scope scope;
      ASSERT_NO_FATAL_FAILURE(do_random_operation(*map, model, random));
    }
    heap.compact();
    const Scope scope;
    Model seen;
    for (const auto& [key, node] : *map) EXPECT_TRUE(seen.emplace(*key, node->value).second);
    ASSERT_TRUE(seen == model);
    if (round == 1) {
      map->clear();
      model.clear();
    }
  }
}

TEST_P(ConcurrentMaps, LoseNoUpdateAndGiveEachKeyToOneThread) {
  constexpr std::size_t kThreads = 4;
  constexpr std::size_t kKeys = 2000;
  const Root<Counts> map = make_rooted<Counts>();
  std::atomic<std::size_t> inserted{0};
  std::atomic<std::size_t> erased{0};
  run_beside_compaction(heap, kThreads, [&](std::size_t) {
    for (std::size_t key = 0; key < kKeys; ++key) {
      const Scope scope;
      inserted += map->insert(key, 0) ? 1 : 0;
      std::size_t count = 0;
      while (!map->replace(key, count, count + 1)) count = map->get(key).value_or(0);
    }
  });
  run_beside_compaction(heap, kThreads, [&](std::size_t) {
    for (std::size_t key = 0; key < kKeys; ++key) {
      const Scope scope;
      erased += map->erase(key, kThreads) ? 1 : 0;
    }
  });
  EXPECT_EQ(inserted, kKeys);
  EXPECT_EQ(erased, kKeys);
  EXPECT_TRUE(in_scope([&] { return map->empty() && map->begin() == map->end(); }));
}

// Its hash is called in the middle of a split, so the other writer comes at the worst moment.
struct Interrupting {
  static inline std::function<void()> other_writer;
  std::size_t operator()(std::size_t key) const {
    if (key == 0 && other_writer) std::exchange(other_writer, nullptr)();
    return key;
  }
};

TEST_P(ConcurrentMaps, AWriterThatIsOvertakenUndoesNothing) {
  const Scope scope;
  for (const bool erases_only : {true, false}) {
    auto* map = make<ConcurrentMap<std::size_t, std::size_t, Interrupting>>();
    for (std::size_t key = 0; key < detail::HashTrie::kFullLeaf; ++key) map->insert(key, key);
    Interrupting::other_writer = [&] {
      EXPECT_TRUE(map->erase(2) && (erases_only || map->replace(1, 1, 77)));
    };
    EXPECT_TRUE(map->insert(100, 100));
    EXPECT_FALSE(Interrupting::other_writer);
    EXPECT_TRUE(map->get(1) == (erases_only ? 1 : 77) && !map->contains(2) && map->get(100) == 100);
  }
}

TEST_P(ConcurrentMaps, AScanMeetsEachLastingKeyOnceWhileTheMapGrows) {
  constexpr std::size_t kLasting = 300;
  const Root<Counts> map = make_rooted<Counts>();
  std::size_t next = 0;
  while (next < kLasting) in_scope([&] { map->insert(next++, 0); });
  std::vector<int> meetings(3000);
  std::uint64_t cursor = 0;
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    const Scope scope;
    cursor = map->scan(cursor, [&](const auto& entry) { ++meetings[entry.first]; });
    for (int i = 0; i < 5 && next < meetings.size(); ++i) map->insert(next++, 0);
  } while (cursor != 0);
  EXPECT_EQ(std::count(meetings.begin(), meetings.begin() + kLasting, 1), kLasting);
  EXPECT_EQ(std::ranges::max(meetings), 1);
}

TEST_P(ConcurrentMaps, LetGoOfWhatTheyNoLongerHold) {
  const Root<Names> map = make_rooted<Names>();
  for (std::size_t i = 0; i < 50; ++i) {
    in_scope([&] { map->insert(std::to_string(i), make_watched_node(i)); });
  }
  in_scope([&] {
    map->erase("7");
    map->insert_or_assign("8", nullptr);
  });
  EXPECT_EQ(deaths_after_a_cycle(), 2);
  in_scope([&] { map->clear(); });
  EXPECT_EQ(deaths_after_a_cycle(), 50);
}

// Each thread has keys of its own, so it knows what it must find while the others' come and go.
TEST_P(ConcurrentMaps, DropTheirForksAsTheyEmptyAndLoseNoKeyMeanwhile) {
  constexpr std::size_t kThreads = 3;
  const Root<Counts> map = make_rooted<Counts>();
  run_beside_compaction(heap, kThreads, [&](std::size_t thread) {
    for (std::size_t round = 0, first = thread << 32; round < 40; ++round) {
      const Scope scope;
      const std::size_t end = first + (round % 10 == 0 ? 300 : 12);
      for (std::size_t key = first; key < end; ++key) ASSERT_TRUE(map->insert(key, key));
      for (; first < end; ++first) ASSERT_TRUE(map->erase(first, first));
    }
  });
  heap.collect();
  EXPECT_LT(heap.stats().live_bytes, 128U);  // a fork takes more
}

// The insertion has found its empty Branch when it builds the value.
struct Meddling {
  static inline std::function<void()> other_writer;
  Meddling() = default;
  Meddling(const Meddling& /*other*/) {
    if (other_writer) std::exchange(other_writer, nullptr)();
  }
  Meddling& operator=(const Meddling&) = default;
};

TEST_P(ConcurrentMaps, AKeyIsNotPutIntoAForkThatHasBeenDropped) {
  constexpr std::size_t kForked = detail::HashTrie::kFullLeaf + 1;
  const Scope scope;
  for (std::size_t late = 100; late < 120; ++late) {
    ConcurrentMap<std::size_t, Meddling> map;
    for (std::size_t key = 0; key < kForked; ++key) map.insert(key, {});
    Meddling::other_writer = [&] {
      for (std::size_t key = 0; key < kForked; ++key) map.erase(key);
    };
    EXPECT_TRUE(map.insert(late, {}));
    EXPECT_TRUE(map.contains(late) && map.size() == 1);
  }
}

TEST_P(ConcurrentMaps, AnIteratorMeetsNoKeyTwiceWhenALeafReplacesAFork) {
  const Scope scope;
  Counts map;
  for (std::size_t key = 0; key < 20; ++key) map.insert(key, key);
  auto entry = map.begin();
  const std::size_t met = entry->first;
  for (std::size_t key = 0; key < 20; ++key) map.erase(key);
  map.insert(met, 0);
  while (++entry != map.end()) EXPECT_NE(entry->first, met);
}

TEST_P(ConcurrentMaps, HoldKeysAndValuesThatHaveDestructors) {
  using Texts = ConcurrentMap<std::string, std::string>;
  const Root<Texts> map = make_rooted<Texts>();
  in_scope([&] {
    for (std::size_t i = 0; i < 40; ++i) map->insert(std::string(i, 'k'), std::string(i, 'v'));
    map->insert_or_assign("k", "new");
  });
  heap.compact();
  const Scope scope;
  EXPECT_EQ(map->get("k"), "new");
  EXPECT_EQ(map->get(std::string(39, 'k')), std::string(39, 'v'));
}

TEST_P(ConcurrentMaps, LoseNothingAtTheCapAndStillErase) {
  const Root<Names> map = make_rooted<Names>();
  in_scope([&] {
    for (std::size_t i = 0; i < 100; ++i) map->insert(std::to_string(i), make_watched_node(i));
    for (std::size_t size = kMiB; size != 0; size /= 2) {
      while (try_make_array<char>(size) != nullptr) {
      }
    }
    std::size_t count = 100;
    EXPECT_TRUE(throws<std::bad_alloc>("at its cap", [&] {
      for (;; ++count) map->insert(std::to_string(count), nullptr);
    }));
    EXPECT_EQ(map->size(), count);
    for (std::size_t i = 0; i < 100; i += 2) EXPECT_EQ(number_of(map->erase(std::to_string(i))), i);
  });
  EXPECT_EQ(deaths_after_a_cycle(), 50);
}

// The collector may pass the cell by while a Scope still has it.
TEST_P(ConcurrentMaps, AnEntryThatIsErasedUnderAnIteratorMayStillBeKept) {
  const Root<Names> map = make_rooted<Names>();
  in_scope([&] { map->insert("other", nullptr); });
  std::vector<Root<Node>> kept;
  run_beside_compaction(heap, 1, [&](std::size_t) {
    for (const std::uint64_t end = heap.stats().cycles + 8; heap.stats().cycles < end;) {
      in_scope([&] { map->insert("key", make_watched_node(kept.size())); });
      const Scope scope;
      const auto entry = std::ranges::find_if(*map, [](auto& one) { return *one.first == "key"; });
      map->erase("key");
      std::this_thread::yield();
      kept.emplace_back(entry->second.get());
    }
  });
  EXPECT_EQ(deaths_after_a_cycle(), 0);
  const Scope scope;
  for (std::size_t i = 0; i < kept.size(); ++i) ASSERT_EQ(kept[i]->value, i);
}

TEST_P(ConcurrentMaps, ALongScopeMayReadAnErasedEntryAfterItHasAllocated) {
  const Root<Names> map = make_rooted<Names>();
  const auto fill = [&] {
    for (std::size_t i = 0; i < 4; ++i) map->insert(std::to_string(i), make<Node>(i));
  };
  std::size_t met = 0;
  const auto erase_and_read = [&](const Names::value_type& entry) {
    for (std::size_t i = 0; i < 4; ++i) map->erase(std::to_string(i));
    for (int i = 0; i < 500; ++i) {
      make_array<char>(4000);
      std::this_thread::yield();
    }
    EXPECT_EQ(*entry.first, std::to_string(entry.second->value));
    ++met;
  };
  in_scope(fill);
  {
    const LongScope scope;
    EXPECT_TRUE(map->begin() == map->begin() && std::next(map->begin()) != map->begin());
    std::ranges::for_each(*map, erase_and_read);
    fill();
    map->scan(0, erase_and_read);
  }
  EXPECT_EQ(met, 5U);
}

TEST_P(ConcurrentMaps, TellAnAbsentKeyFromAnEmptyOptionalValue) {
  const Scope scope;
  auto* map = make<ConcurrentMap<int, std::optional<int>>>();
  EXPECT_FALSE(map->erase(1, std::nullopt));
  EXPECT_FALSE(map->replace(1, std::nullopt, 5));
  EXPECT_FALSE(map->get(1).has_value());
  EXPECT_TRUE(map->insert(1, std::nullopt));
  EXPECT_FALSE(map->insert(1, 4));
  EXPECT_TRUE(map->get(1).has_value());
  EXPECT_TRUE(map->replace(1, std::nullopt, 5));
  EXPECT_TRUE(map->insert_or_assign(1, std::nullopt).has_value());
  EXPECT_TRUE(map->erase(1, std::nullopt));
  EXPECT_EQ(map->size(), 0U);
}

struct Constant {
  std::size_t operator()(std::size_t /*key*/) const { return 1; }
};

TEST_P(ConcurrentMaps, FindEachKeyOfALeafThatHasMoreCellsThanTags) {
  constexpr std::size_t kKeys = 20;
  const Scope scope;
  ConcurrentMap<std::size_t, std::size_t, Constant> map;
  for (std::size_t key = 0; key < kKeys; ++key) map.insert(key, key);
  for (std::size_t erased = 0; erased < kKeys; ++erased) {
    // The copy moves the oldest key from the last cell, which has no tag, to the first.
    ASSERT_EQ(map.insert_or_assign(erased, erased), erased);
    for (std::size_t key = 0; key < kKeys; ++key) ASSERT_EQ(map.contains(key), key >= erased);
    ASSERT_EQ(map.erase(kKeys + erased), std::nullopt);
    ASSERT_EQ(map.erase(erased), erased);
  }
}

TEST_P(ConcurrentMaps, RefuseTooManyEqualHashesAndANullKey) {
  const Scope scope;
  auto* map = make<ConcurrentMap<std::size_t, std::size_t, Constant>>();
  EXPECT_TRUE(throws<std::length_error>("the same hash", [&] {
    for (std::size_t key = 0; key < 1000; ++key) map->insert(key, key);
  }));
  ASSERT_EQ(map->size(), 62);
  for (std::size_t key = 0; key < 62; ++key) EXPECT_TRUE(map->erase(key, key));

  const String* null = nullptr;
  EXPECT_TRUE(
      throws<std::invalid_argument>("null String", [&] { make<Names>()->insert(null, nullptr); }));
}

}  // namespace tandem::test::concurrent_map_test
