// Each container against the standard's, on the same random operations. An operation is written
// once, as a template, and returns what it saw as a number.

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>
#include <queue>
#include <random>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "collector/testing/heap_fixture.h"

namespace tandem::test::differential_test {

using Number = std::size_t;
using Numbers = std::vector<Number>;

// The standard's containers hold Numbers, and Tandem's hold values that stand for them.
template <class T>
T value_for(Number number) {
  if constexpr (std::is_same_v<T, std::string>) {
    // The order is that of the numbers. Some are short enough to point into themselves.
    return std::to_string(1'000'000 + number) + std::string(number % 20, ' ');
  } else if constexpr (std::is_same_v<T, Member<Node>>) {
    return make<Node>(number);
  } else {
    return number;
  }
}
Number number_of(Number number) { return number; }
Number number_of(const std::string& text) { return std::stoul(text) - 1'000'000; }
Number number_of(const Member<Node>& node) { return node->value; }
template <class First, class Second>
Number number_of(const std::pair<First, Second>& entry) {
  return (number_of(entry.first) << 32) + number_of(entry.second);
}

struct Step {
  bool grows;
  Number choice;
  Number key;
  Number value;
};

template <class Container>
Numbers contents_of(const Container& container) {
  Numbers numbers;
  for (const auto& element : container) numbers.push_back(number_of(element));
  if constexpr (requires { typename Container::hasher; }) std::ranges::sort(numbers);
  return numbers;
}

template <class Container>
void copy_move_and_swap(Container& container) {
  Container copy = container;
  EXPECT_TRUE(copy == container);
  Container moved = std::move(container);
  container = {};  // NOLINT(bugprone-use-after-move): it is assigned to
  swap(container, copy);
  moved.clear();
}

struct OnSequence {
  template <class Sequence>
  static Number grow(Sequence& sequence, Step step) {
    using T = typename Sequence::value_type;
    const T value = value_for<T>(step.value);
    const auto place = sequence.begin() + std::ptrdiff_t(step.key % (sequence.size() + 1));
    const auto index_of = [&](const auto& at) {
      return static_cast<Number>(at - sequence.begin());
    };
    switch (step.choice % 128) {
      case 0: return index_of(sequence.insert(place, value));
      case 1: return index_of(sequence.insert(place, 1 + (step.value % 70), value));
      case 2: return index_of(sequence.insert(place, {value, value_for<T>(1), value_for<T>(2)}));
      case 3: sequence.resize(sequence.size() + 9, value); return 0;
      default:
        if constexpr (requires { sequence.push_front(value); }) {
          if (step.choice % 3 == 0) return number_of(sequence.emplace_front(value));
        }
        return number_of(sequence.emplace_back(value));
    }
  }

  template <class Sequence>
  static Number apply(Sequence& sequence, Step step) {
    if (step.grows || sequence.empty()) return grow(sequence, step);
    const Number index = step.key % sequence.size();
    const auto place = sequence.begin() + std::ptrdiff_t(index);
    const auto index_of = [&](const auto& at) {
      return static_cast<Number>(at - sequence.begin());
    };
    const Number seen = number_of(sequence[index]) + number_of(*sequence.rbegin());
    switch (step.choice % 128) {
      case 0: return index_of(sequence.erase(place));
      case 1:
        return index_of(
            sequence.erase(place, place + std::min<std::ptrdiff_t>(sequence.end() - place, 80)));
      case 2: return erase_if(sequence, [&](auto& one) { return number_of(one) % 50 == 0; });
      case 3: *place = value_for<typename Sequence::value_type>(step.value); return seen;
      default:
        if constexpr (requires { sequence.pop_front(); }) {
          if (step.choice % 3 != 0) return sequence.pop_front(), seen;
        }
        return sequence.pop_back(), seen;
    }
  }
};

struct OnTable {
  template <class Table>
  static Number add(Table& table, const typename Table::key_type& key, Step step) {
    const auto seen = [](auto result) { return number_of(*result.first) + result.second; };
    if constexpr (requires { typename Table::mapped_type; }) {
      const auto value = value_for<typename Table::mapped_type>(step.value);
      switch (step.choice % 5) {
        case 0: return seen(table.insert({key, value}));
        case 1: return seen(table.emplace(key, value));
        case 2: return seen(table.try_emplace(key, value));
        case 3: return seen(table.insert_or_assign(key, value));
        default: return number_of(table[key] = value);
      }
    } else {
      return seen(step.choice % 2 == 0 ? table.insert(key) : table.emplace(key));
    }
  }

  // Hashed tables have no order to compare.
  template <bool IsOrdered, class Table>
  static Number use(Table& table, Step step) {
    const auto key = value_for<typename Table::key_type>(step.key);
    if (step.grows) return add(table, key, step);
    const auto seen = [&](const auto& at) { return at == table.end() ? 0 : 1 + number_of(*at); };
    if (step.choice % 200 == 0) {
      return erase_if(table, [](auto& entry) { return number_of(entry) % 2 == 0; });
    }
    if constexpr (IsOrdered) {
      const auto lower = table.lower_bound(key);
      if (step.choice % 4 == 0) return seen(table.erase(lower, table.upper_bound(key)));
      if (step.choice % 4 == 1 && lower != table.begin())
        return seen(table.erase(std::prev(lower)));
      if (step.choice % 4 == 2 && !table.empty()) {
        return number_of(*table.rbegin()) + seen(table.erase(table.begin()));
      }
    }
    const Number found = seen(table.find(key)) + table.count(key);
    return found + table.erase(key);
  }
};
struct OnOrdered {
  static Number apply(auto& table, Step step) { return OnTable::use<true>(table, step); }
};
struct OnHashed {
  static Number apply(auto& table, Step step) { return OnTable::use<false>(table, step); }
};

class Containers : public HeapFixture {
 public:
  // The container grows, shrinks to almost nothing, and then stays about as it is. That last part
  // is in one LongScope, on a local variable.
  template <class Operations, class Ours, class Theirs>
  void compare(Number steps) {
    Theirs theirs;
    std::mt19937_64 random(std::hash<std::string_view>()(GetParam().name));
    const auto take_step = [&](Ours& ours, Number percent_growing) {
      const Step step{random() % 100 < percent_growing, random(), random() % (2 * steps),
                      random() % 1000};
      ASSERT_EQ(Operations::apply(ours, step), Operations::apply(theirs, step));
      ASSERT_EQ(ours.size(), theirs.size());
    };

    const Root<Ours> rooted = make_rooted<Ours>();
    for (const Number percent_growing : {90UL, 5UL}) {
      for (Number count = 0; count < steps && !HasFailure(); ++count) {
        in_scope([&] { take_step(*rooted, percent_growing); });
      }
      heap.compact();
      ASSERT_EQ(in_scope([&] { return contents_of(*rooted); }), contents_of(theirs));
    }

    const LongScope scope;
    Ours local = std::move(*rooted);
    for (Number count = 0; count < steps / 2 && !HasFailure(); ++count) take_step(local, 50);
    copy_move_and_swap(local);
    EXPECT_EQ(contents_of(local), contents_of(theirs));
  }
};
INSTANTIATE_TEST_SUITE_P(, Containers, every_mode(), mode_name);

TEST_P(Containers, VectorAgreesWithTheStandardVector) {
  compare<OnSequence, Vector<Member<Node>>, Numbers>(800);
}

TEST_P(Containers, DequeAgreesWithTheStandardDeque) {
  compare<OnSequence, Deque<std::string>, std::deque<Number>>(800);
}

// Eight fill a Vector's chunk, and one a Deque's.
struct Bulky {
  explicit Bulky(Number value = 0) : number(value) {}
  Number number;
  std::array<Number, 63> padding{};
};
Number number_of(const Bulky& bulky) { return bulky.number; }

template <class Sequence>
void expect_shifts_and_copies_across_chunks(std::ptrdiff_t length, std::ptrdiff_t stride) {
  using T = typename Sequence::value_type;
  Numbers numbers(static_cast<Number>(length));
  std::iota(numbers.begin(), numbers.end(), 0);
  for (std::ptrdiff_t index = 0; index <= length; ++index) {
    for (std::ptrdiff_t count = 0; index + count <= length; count += stride) {
      const Scope scope;
      Sequence ours(numbers.begin(), numbers.end());
      Numbers theirs = numbers;
      ours.erase(ours.begin() + index, ours.begin() + index + count);
      theirs.erase(theirs.begin() + index, theirs.begin() + index + count);
      ours.insert(ours.begin() + index, T(1000));
      theirs.insert(theirs.begin() + index, 1000);
      ours.resize(numbers.size() + 1, T(2000));
      theirs.resize(numbers.size() + 1, 2000);
      ASSERT_EQ(contents_of(Sequence(ours)), theirs) << count << " from " << index;
    }
  }
}

TEST(Sequences, ShiftAndCopyAtEveryPlaceInAChunk) {
  const Heap heap;
  expect_shifts_and_copies_across_chunks<Vector<Bulky>>(26, 1);
  expect_shifts_and_copies_across_chunks<Deque<Bulky>>(5, 1);
  expect_shifts_and_copies_across_chunks<Deque<Number>>(200, 21);
}

TEST_P(Containers, OrderedMapAndSetAgreeWithTheStandardOnes) {
  compare<OnOrdered, OrderedMap<std::string, Member<Node>>, std::map<Number, Number>>(600);
  compare<OnOrdered, OrderedSet<Number, std::greater<>>, std::set<Number, std::greater<>>>(600);
}

TEST_P(Containers, HashMapAndSetAgreeWithTheStandardOnes) {
  compare<OnHashed, HashMap<std::string, Member<Node>>, std::map<Number, Number>>(1500);
  compare<OnHashed, HashSet<Number>, std::set<Number>>(1500);
}

TEST_P(Containers, PriorityQueueAgreesWithTheStandardOne) {
  using Entry = std::pair<Number, Member<Node>>;
  using Ours = PriorityQueue<Entry, std::vector<Entry>, std::greater<>>;
  const Root<Ours> ours = make_rooted<Ours>();
  std::priority_queue<Number, Numbers, std::greater<>> theirs;
  std::mt19937_64 random(std::hash<std::string_view>()(GetParam().name));
  for (Number step = 0; step < 600 || !theirs.empty(); ++step) {
    if (step == 600) heap.compact();
    const Scope scope;
    if (theirs.empty() || (step < 600 && random() % 4 != 0)) {
      const Number priority = random() % 200;
      ours->emplace(priority, make<Node>(priority));
      theirs.push(priority);
    } else {
      ASSERT_EQ(ours->top().second->value, theirs.top());
      ours->pop();
      theirs.pop();
    }
  }
}

}  // namespace tandem::test::differential_test
