#include "latency/growth/subjects.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "tandem/concurrent_map.h"
#include "tandem/hash_map.h"
#include "tandem/tandem.h"
#include "tandem/vector.h"

namespace tandem::latency::growth {
namespace {

using Word = std::uint64_t;

constexpr Word kMostLookUps = 10'000'000;

// `Guard` stands around each insertion, and around each batch of look-ups.
template <class Guard, class Insert, class LookUp>
Result measure(Word elements, Insert insert, LookUp look_up) {
  KernelProbe probe;
  const auto guarded_insert = [&](Word number) {
    [[maybe_unused]] const Guard guard;
    insert(number);
  };
  const Recording insertions =
      run_window({.stall_threshold = kStallThreshold}, probe, guarded_insert,
                 [&](Word done) { return done < elements; });

  Word done = 0;
  Word errors = 0;
  const Nanos start = probe.usage().on_cpu;
  while (done < std::min(elements, kMostLookUps)) {
    [[maybe_unused]] const Guard guard;
    for (const Word end = done + kLookUpsInAScope; done < end; ++done) {
      const Word number = draw_below(elements, done);
      errors |= look_up(number) ^ number;
    }
  }
  const Nanos spent = probe.usage().on_cpu - start;
  if (errors != 0) throw std::runtime_error("a look-up gave a wrong value");
  return {insertions, static_cast<double>(spent.count()) / static_cast<double>(done)};
}

template <class Container, class Insert, class LookUp>
Result measure_in_heap(Word elements, Insert insert, LookUp look_up) {
  const Heap heap({.max_heap_bytes = (Word{64} << 20) + (160 * elements)});
  const Root<Container> root = [] {
    const Scope scope;
    return Root<Container>(make<Container>());
  }();
  return measure<Scope>(
      elements, [&](Word number) { insert(*root, number); },
      [&](Word number) { return look_up(*root, number); });
}

}  // namespace

Result grow_std_vector(Word elements) {
  std::vector<Word> vector;
  return measure<Unguarded>(
      elements, [&](Word number) { vector.push_back(number); },
      [&](Word number) { return vector[number]; });
}

Result grow_vector(Word elements) {
  return measure_in_heap<Vector<Word>>(
      elements, [](auto& vector, Word number) { vector.push_back(number); },
      [](auto& vector, Word number) { return vector[number]; });
}

Result grow_unordered_map(Word elements) {
  std::unordered_map<Word, Word> map;
  return measure<Unguarded>(
      elements, [&](Word number) { map.emplace(key_for(number), number); },
      [&](Word number) { return map.at(key_for(number)); });
}

Result grow_hash_map(Word elements) {
  return measure_in_heap<HashMap<Word, Word>>(
      elements, [](auto& map, Word number) { map.insert(key_for(number), number); },
      [](auto& map, Word number) { return map.at(key_for(number)); });
}

Result grow_concurrent_map(Word elements) {
  return measure_in_heap<ConcurrentMap<Word, Word>>(
      elements, [](auto& map, Word number) { map.insert(key_for(number), number); },
      [](auto& map, Word number) { return map.get(key_for(number)).value(); });
}

Result run_control(Nanos length) {
  KernelProbe probe;
  return {run_window(
              {.length = length, .stall_threshold = kStallThreshold}, probe, [](Word) {},
              [](Word) { return false; }),
          std::nullopt};
}

}  // namespace tandem::latency::growth
