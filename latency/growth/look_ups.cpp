#include "latency/growth/look_ups.h"

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "latency/growth/subjects.h"
#include "latency/measure/probe.h"
#include "tandem/concurrent_map.h"
#include "tandem/hash_map.h"
#include "tandem/tandem.h"

namespace tandem::latency::growth {
namespace {

// They fit in the first-level cache or nearly, in the last-level one, and in none.
constexpr std::array<std::uint64_t, 3> kMapSizes = {1'000, 50'000, 2'000'000};
// Too many for a branch predictor to learn, or for the caches to keep what they touch.
constexpr std::uint64_t kMostQueries = 500'000;
constexpr std::size_t kRounds = 5;

// Keys in the order in which they are asked for, and the sum of the values that they find.
template <class K>
struct Queries {
  std::vector<K> keys;
  std::uint64_t sum = 0;
};

// The key of each number below `entries` is in the maps, with that number for its value.
template <class K>
Queries<K> draw_queries(K (*key_of)(std::uint64_t), std::uint64_t entries, bool hits,
                        std::uint64_t count) {
  Queries<K> queries;
  for (std::uint64_t query = 0; query < count; ++query) {
    const std::uint64_t number = hits ? draw_below(entries, query) : entries + query;
    queries.keys.push_back(key_of(number));
    if (hits) queries.sum += number;
  }
  return queries;
}

// `look_up` gives the key's value in the map that `open` gives, or 0.
template <class Guard, class K>
double time_queries(const Queries<K>& queries, auto open, auto look_up) {
  KernelProbe probe;
  std::uint64_t sum = 0;
  const Nanos start = probe.usage().on_cpu;
  for (std::span<const K> rest = queries.keys; !rest.empty();) {
    [[maybe_unused]] const Guard guard;
    const auto& map = open();
    const std::span<const K> batch = rest.first(std::min(rest.size(), kLookUpsInAScope));
    for (const K& key : batch) sum += look_up(map, key);
    rest = rest.subspan(batch.size());
  }
  const Nanos spent = probe.usage().on_cpu - start;
  if (sum != queries.sum) throw std::runtime_error("a look-up gave a wrong value");
  return static_cast<double>(spent.count()) / static_cast<double>(queries.keys.size());
}

template <class K>
struct Maps {
  void visit(Visitor& visitor) const { visitor(hash_map, concurrent_map); }

  HashMap<K, std::uint64_t> hash_map;
  ConcurrentMap<K, std::uint64_t> concurrent_map;
};

template <class K>
void time_maps(std::string_view name, K (*key_of)(std::uint64_t), std::uint64_t entries,
               std::uint64_t query_count, std::vector<LookUpTimes>& results) {
  Heap heap;
  std::unordered_map<K, std::uint64_t> standard;
  const Root<Maps<K>> ours = [] {
    const Scope scope;
    return Root<Maps<K>>(make<Maps<K>>());
  }();
  // One map is filled after another, so that each has its entries together, as it would alone.
  const auto fill = [&](auto insert) {
    for (std::uint64_t number = 0; number < entries; ++number) {
      const Scope scope;
      insert(key_of(number), number);
    }
  };
  fill([&](const K& key, std::uint64_t value) { standard.emplace(key, value); });
  fill([&](const K& key, std::uint64_t value) { ours->hash_map.insert(key, value); });
  fill([&](const K& key, std::uint64_t value) { ours->concurrent_map.insert(key, value); });
  heap.collect();  // Or a cycle that the filling began would run beside some of the rounds.

  const auto find = [](const auto& map, const K& key) {
    const auto found = map.find(key);
    return found == map.end() ? 0 : found->second;
  };
  const auto get = [](const auto& map, const K& key) { return map.get(key).value_or(0); };
  for (const bool hits : {true, false}) {
    const Queries<K> queries = draw_queries(key_of, entries, hits, query_count);
    std::array<std::array<double, kRounds>, 3> times{};
    for (std::size_t round = 0; round < kRounds; ++round) {
      times[0][round] = time_queries<Unguarded>(queries, [&]() -> auto& { return standard; }, find);
      times[1][round] =
          time_queries<Scope>(queries, [&]() -> auto& { return ours->hash_map; }, find);
      times[2][round] =
          time_queries<Scope>(queries, [&]() -> auto& { return ours->concurrent_map; }, get);
    }
    for (auto& rounds : times) std::ranges::sort(rounds);
    constexpr std::size_t kMedian = kRounds / 2;
    results.push_back(
        {name, entries, hits, times[0][kMedian], times[1][kMedian], times[2][kMedian]});
  }
}

std::string text_key_for(std::uint64_t number) { return "user:" + std::to_string(number); }

}  // namespace

std::vector<LookUpTimes> time_look_ups(std::uint64_t most_entries) {
  std::vector<LookUpTimes> results;
  // A small run is only a check, and should be quick.
  const std::uint64_t queries = std::min(kMostQueries, 1 + (most_entries / 16));
  for (const std::uint64_t size : kMapSizes) {
    const std::uint64_t entries = std::min(size, most_entries);
    time_maps("integer", key_for, entries, queries, results);
    time_maps("string", text_key_for, entries, queries, results);
    if (entries == most_entries) break;
  }
  return results;
}

}  // namespace tandem::latency::growth
