#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "examples/cached/testing/conversation.h"

namespace tandem::test::store_test {

using cached::Event;
using cached::Outcome;

class CachedStore : public testing::Test {
 protected:
  static constexpr std::size_t kCap = 16 << 20;

  Outcome set(const std::string& key, std::size_t size, cached::Lifetime lifetime = 0) {
    return store.write({.key = key, .lifetime = lifetime}, std::string(size, key.back()));
  }
  void fill(const std::string& prefix, std::size_t size, std::size_t total) {
    for (std::size_t i = 0; i < total / size; ++i) {
      ASSERT_EQ(set(prefix + std::to_string(i), size), Outcome::stored);
      ASSERT_LE(store.budget().bytes(), kCap * 4 / 5);
    }
  }
  std::optional<std::string> get(const std::string& key) {
    std::optional<std::string> value;
    store.fetch({key},
                [&](const cached::Found& found) { found.item.append_value_to(value.emplace()); });
    return value;
  }
  static void on_four_threads(const std::function<void(int)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) threads.emplace_back(work, i);
  }

  cached::Service service{{.megabytes = kCap >> 20}};
  cached::Store& store = service.store;
};

TEST_F(CachedStore, MemoryFollowsAShiftInValueSizes) {
  for (const std::size_t size : {300U, 200'000U, 3000U, 1U << 20, 20'000U}) {
    const std::string prefix = std::to_string(size) + ":";
    fill(prefix, size, size == 300 ? kCap : 2 * kCap);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < 2 * kCap / size; ++i) {
      const std::string key = prefix + std::to_string(i);
      const auto value = get(key);
      ASSERT_TRUE(!value || value == std::string(size, key.back())) << key;
      kept += value ? size : 0;
    }
    EXPECT_GT(kept, kCap / 4) << size;
    EXPECT_LE(service.heap.stats().committed_bytes, kCap);
  }
}

TEST_F(CachedStore, TheBudgetCountsWhatTheHeapHolds) {
  for (const std::size_t size : {100U, 1000U, 10'000U}) {
    fill(std::to_string(size) + ":", size, kCap / 8);
    service.heap.collect();
    const auto live = static_cast<double>(service.heap.stats().live_bytes);
    EXPECT_NEAR(static_cast<double>(store.budget().bytes()), live, live / 10) << size;
  }
}

TEST_F(CachedStore, ItemsInUseOutlastAFloodOfOthers) {
  for (int i = 0; i < 100; ++i) set("hot" + std::to_string(i), 2000);
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 100; ++i) ASSERT_TRUE(get("hot" + std::to_string(i))) << round;
    fill(std::to_string(round) + ":", 2000, kCap / 16);
  }
  EXPECT_GT(service.counters.total(Event::evictions), 5000);
}

TEST(CachedShelf, ItemsInUseOutlastEitherFallOfTheLimit) {
  for (const bool has_failed : {false, true}) {
    const Heap heap({.max_heap_bytes = 16 << 20});
    cached::Counters counters;
    cached::Shelf shelf(1 << 20, counters);
    const std::string value(2000, 'x');
    for (cached::Place place = 1; place <= 400; ++place) {
      std::uint8_t ticket = 0;
      {
        const Scope scope;
        cached::Item* item = cached::Item::make("key", {0, 0, cached::kNever, 0}, value);
        if (place <= 100) item->add_credit(1);
        ASSERT_TRUE(shelf.swap(place, nullptr, item));
        ticket = item->ticket();
      }
      shelf.enrol(place, ticket);
    }
    shelf.budget().yield_to_collector();
    for (int store = 0; store < 3; ++store) {
      has_failed ? shelf.make_all_room(0, {}) : shelf.make_room(1 << 20, 0, {});
    }
    EXPECT_EQ(shelf.budget().excess(), 0U);
    EXPECT_LT(shelf.budget().items(), 400U);
    const Scope scope;
    for (cached::Place place = 1; place <= 100; ++place) EXPECT_NE(shelf.at(place), nullptr);
  }
}

TEST_F(CachedStore, EvictionGoesOnWhenEveryItemIsInUse) {
  for (int i = 0; i < 12'000; ++i) {
    ASSERT_EQ(set(std::to_string(i), 2000), Outcome::stored);
    for (int reads = 0; reads < 3; ++reads) ASSERT_TRUE(get(std::to_string(i)));
    ASSERT_LE(store.budget().bytes(), kCap * 77 / 100);
  }
}

TEST_F(CachedStore, KeysThatComeAndGoLeaveNothingBehind) {
  set("stays", 10);
  for (int i = 0; i < 20'000; ++i) {
    set(std::to_string(i % 3), 10);
    store.erase({std::to_string(i % 3)});
  }
  EXPECT_LT(store.line_length(), 2000);
  fill("k", 100'000, 2 * kCap);
  EXPECT_FALSE(get("stays"));
}

TEST_F(CachedStore, ExpiredItemsAreFoundAheadOfTheHand) {
  fill("old", 2000, kCap / 4);
  for (int i = 0; i < 10'000; ++i) set(std::to_string(i), 2000, -1);
  EXPECT_LT(service.counters.total(Event::evictions), 100);
}

TEST_F(CachedStore, FlushedItemsGoBeforeLiveOnes) {
  fill("old", 2000, kCap);
  store.flush(0);
  service.counters.reset();
  fill("new", 2000, kCap / 4);
  EXPECT_EQ(service.counters.total(Event::evictions), 0);
  EXPECT_GT(service.counters.total(Event::reclaimed), 0);
}

TEST_F(CachedStore, AFullHeapEvictsThenRefusesThenRecovers) {
  fill("k", 100'000, kCap);
  set("stale", 1);
  // As slow readers would, pin each value that is stored.
  std::vector<Pin<const Array<char>>> pins;
  const auto pin = [&](const cached::Found& found) { pins.emplace_back(found.item.large_value()); };
  while (set("pinned", 500'000) == Outcome::stored) store.fetch({"pinned"}, pin);
  EXPECT_GT(pins.size() * 500'000, kCap / 2);
  EXPECT_FALSE(get("pinned"));
  EXPECT_EQ(service.counters.total(Event::store_no_memory), 1);

  const std::size_t lowered = store.budget().limit();
  pins.clear();
  fill("k", 100'000, kCap);
  EXPECT_GT(store.budget().limit(), lowered);
}

TEST_F(CachedStore, RacingChangesAreNeverLost) {
  store.write({.key = "count"}, "0");
  store.write({.key = "log"}, "");
  std::atomic<int> added = 0;
  on_four_threads([&](int) {
    for (int i = 0; i < 2000; ++i) {
      store.count({"count"});
      store.fetch({.key = "count", .touch = 1000});
      store.write({.mode = cached::Mode::append, .key = "log"}, "x");
      const std::string key = std::to_string(i);
      if (store.write({.mode = cached::Mode::add, .key = key}, "") == Outcome::stored) ++added;
    }
  });
  EXPECT_EQ(get("count"), "8000");
  EXPECT_EQ(get("log"), std::string(8000, 'x'));
  EXPECT_EQ(added, 2000);
}

TEST_F(CachedStore, EachItemIsWonOnce) {
  for (int i = 0; i < 500; ++i) {
    set("stale" + std::to_string(i), 1);
    store.erase({.key = "stale" + std::to_string(i), .only_marks = true});
    set("old" + std::to_string(i), 1, 1000);
  }
  std::atomic<int> wins = 0;
  on_four_threads([&](int) {
    for (int i = 0; i < 500; ++i) {
      for (const char* kind : {"stale", "old", "missing"}) {
        store.fetch(
            {.key = kind + std::to_string(i), .may_win = true, .recache = 2000, .create = 0},
            [&](const cached::Found& found) { wins += found.has_won ? 1 : 0; });
      }
    }
  });
  EXPECT_EQ(wins, 1500);
}

TEST(CachedWithoutEviction, RefusesWhatDoesNotFitUntilItemsDie) {
  cached::UnixTime time = 1;
  cached::Service service({.megabytes = 16, .fill_percent = 25, .evicts = false},
                          [&] { return time; });
  const auto set = [&](std::size_t key) {
    return service.store.write({.key = std::to_string(key), .lifetime = 10},
                               std::string(3000, 'v'));
  };
  std::size_t count = 0;
  while (count < 2000 && set(count) == Outcome::stored) ++count;
  EXPECT_NEAR(static_cast<double>(count * 3000), 4 << 20, 1 << 18);
  EXPECT_EQ(set(count), Outcome::no_memory);
  EXPECT_EQ(set(0), Outcome::stored);
  EXPECT_EQ(service.store.budget().items(), count);
  time += 10;
  for (std::size_t key = count; key < count * 3 / 2; ++key) ASSERT_EQ(set(key), Outcome::stored);
  EXPECT_EQ(service.counters.total(Event::evictions), 0);
}

TEST_F(CachedStore, TheBudgetBalancesAfterRacesWithEviction) {
  on_four_threads([&](int thread) {
    for (int i = 0; i < 3000; ++i) {
      const std::string key = std::to_string(i * (thread + 1) % 2003);
      set(key, i % 2 == 0 ? 20'000 : 100, i % 7 == 0 ? -1 : 0);
      if (i % 5 == 0) store.erase({key});
    }
  });
  EXPECT_GT(service.counters.total(Event::evictions), 0);
  store.flush(0);
  for (int i = 0; i < 2003; ++i) EXPECT_FALSE(get(std::to_string(i)));
  EXPECT_EQ(store.budget().items(), 0);
  EXPECT_EQ(store.budget().bytes(), 0);
}

}  // namespace tandem::test::store_test
