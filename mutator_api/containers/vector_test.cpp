// What is special to Vector. containers/differential_test.cpp compares it with std::vector.

#include "tandem/vector.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <ranges>
#include <stdexcept>

#include "collector/testing/heap_fixture.h"

namespace tandem::test::vector_test {

using Numbers = Vector<std::size_t>;
using NodeVector = Vector<Member<Node>>;

static_assert(std::ranges::random_access_range<Numbers> && std::ranges::sized_range<Numbers> &&
              std::ranges::random_access_range<const NodeVector> &&
              std::sortable<Numbers::iterator> && is_movable_v<NodeVector>);

// One to a chunk, so that a few hundred need two levels of forks.
struct Wide {
  void visit(Visitor& visitor) const { visitor(node); }
  Member<Node> node;
  std::array<char, 2100> filler{};
};

struct Tree {
  void visit(Visitor& visitor) const { visitor(children); }
  std::size_t value = 0;
  Vector<Tree> children;
};

struct Padding {
  std::size_t unused = 0;
};
struct Numbered {
  std::size_t number = 0;
};
struct Both : Padding, Numbered {};

using Vectors = HeapFixture;
INSTANTIATE_TEST_SUITE_P(, Vectors, every_mode(), mode_name);

TEST_P(Vectors, WorkWithTheStandardAlgorithms) {
  const Scope scope;
  Numbers& numbers = *make<Numbers>();
  numbers.resize(1500);
  std::iota(std::make_reverse_iterator(numbers.end()), std::make_reverse_iterator(numbers.begin()),
            std::size_t{0});
  std::sort(numbers.begin(), numbers.end());
  EXPECT_EQ(std::lower_bound(numbers.cbegin(), numbers.cend(), 1234) - numbers.begin(), 1234);
  numbers.erase(std::remove_if(numbers.begin(), numbers.end(), [](auto n) { return n % 600 != 1; }),
                numbers.end());
  EXPECT_TRUE(numbers == Numbers({1, 601, 1201}));
  numbers.erase(numbers.begin(), numbers.begin());
  numbers.resize(4);
  EXPECT_TRUE(numbers == Numbers({1, 601, 1201, 0}));
}

TEST_P(Vectors, LetGoOfElementsAndChunksAsTheyShrink) {
  constexpr std::size_t kCount = 1100;
  const Root<Vector<Wide>> vector = make_rooted<Vector<Wide>>();
  for (int round = 0; round < 2; ++round) {
    deaths = 0;
    while (in_scope([&] { return vector->size(); }) < kCount) {
      in_scope([&] { vector->push_back({.node = make_watched_node(vector->size())}); });
    }
    heap.compact();
    EXPECT_GT(heap.stats().live_bytes, 2 * kMiB);
    in_scope([&] {
      for (std::size_t i = 0; i < kCount; ++i) ASSERT_EQ((*vector)[i].node->value, i);
      vector->resize(3);
    });
    EXPECT_EQ(deaths_after_a_cycle(), kCount - 3);
    EXPECT_LT(heap.stats().live_bytes, 64 * kKiB);
  }
}

TEST_P(Vectors, NestByValueAndMove) {
  const Root<Tree> tree = make_rooted<Tree>();
  for (std::size_t i = 0; i < 200; ++i) {
    const Scope scope;
    tree->children.emplace_back().children.emplace_back().value = i;
  }
  in_scope([&] { std::reverse(tree->children.begin(), tree->children.end()); });
  const Root<Tree> heir = in_scope([&] { return Root<Tree>(make<Tree>(std::move(*tree))); });
  heap.compact();
  const Scope scope;
  EXPECT_TRUE(tree->children.empty());
  ASSERT_EQ(heir->children.size(), 200);
  for (std::size_t i = 200; const Tree& child : heir->children) {
    EXPECT_EQ(child.children.front().value, --i);
  }
}

TEST_P(Vectors, KeepTheirElementsInPlaceAfterReserve) {
  const Scope scope;
  for (const std::size_t count : {5UL, 300UL, 1500UL}) {
    Numbers numbers;
    numbers.reserve(count);
    const std::size_t* first = &numbers.emplace_back();
    numbers.resize(count);
    EXPECT_EQ(first, &numbers.front());
    EXPECT_GE(numbers.capacity(), count);
  }
}

TEST_P(Vectors, AreBuiltAsTheStandardVectorIs) {
  const Scope scope;
  EXPECT_TRUE(*make<Vector<int>>(3U, 7) == Vector({7, 7, 7}));
  EXPECT_TRUE(Vector<int>(2) == (Vector{0, 0}));
  Vector<Vector<int>> grid(2, Vector<int>(2, 1));
  grid[0][1] = 5;
  EXPECT_TRUE((grid == Vector<Vector<int>>{{1, 5}, {1, 1}}));
  EXPECT_TRUE(grid[1] < grid[0]);
}

TEST_P(Vectors, AllocateOnceWhenTheirSizeIsKnown) {
  const Scope scope;
  const Numbers numbers(100);
  EXPECT_EQ(numbers.capacity(), 100);
  EXPECT_EQ(Numbers(100, 7).capacity(), 100);
  EXPECT_EQ(Numbers(numbers).capacity(), 100);
  EXPECT_EQ(Numbers(numbers.begin(), numbers.begin()).capacity(), 0);
}

struct Rationed {
  Rationed() {
    if (left == 0) throw std::length_error("none left");
    number = left--;
  }
  static inline int left = 0;
  int number;
};

TEST_P(Vectors, KeepWhatAResizeHadAddedBeforeItThrew) {
  const Scope scope;
  for (const int ration : {0, 1, 1023, 1024, 1025, 1500}) {
    Rationed::left = ration;
    Vector<Rationed> vector;
    EXPECT_THROW(vector.resize(SIZE_MAX), std::length_error);
    ASSERT_EQ(std::ssize(vector), ration);
    for (int number = ration; const Rationed& each : vector) ASSERT_EQ(each.number, number--);
  }
}

// Making or copying one may let the collector move every chunk.
template <class Payload>
struct Restless {
  Restless() : number(++made) { let_chunks_move(); }
  Restless(const Restless& other) : number(other.number) { let_chunks_move(); }
  Restless& operator=(const Restless&) = default;
  ~Restless() = default;

  static void let_chunks_move() {
    if (++calls % 250 != 0) return;
    const Unscoped pause;
    heap->compact();
  }

  static inline Heap* heap = nullptr;
  static inline std::size_t made = 0;
  static inline std::size_t calls = 0;
  std::size_t number;
  Payload payload{};
};

template <class T>
void expect_to_survive_moves_while_growing(Heap& heap) {
  constexpr std::size_t kCount = 600;
  T::heap = &heap;
  T::made = 0;
  const Scope scope;
  const Pin<Vector<T>> vector(make<Vector<T>>());
  vector->resize(kCount);
  const Pin<Vector<T>> copy(make<Vector<T>>(*vector));
  ASSERT_EQ(copy->size(), kCount);
  for (std::size_t number = 0; const T& each : *copy) ASSERT_EQ(each.number, ++number);
}

TEST_P(Vectors, LoseNoElementWhoseConstructorLeavesTheScope) {
  expect_to_survive_moves_while_growing<Restless<int>>(heap);
  expect_to_survive_moves_while_growing<Restless<std::string>>(heap);
}

TEST_P(Vectors, TakeWhateverConvertsToTheirMembers) {
  using Bases = Vector<Member<const Numbered>>;
  const Root<Bases> bases = make_rooted<Bases>();
  in_scope([&] {
    Both* both = make<Both>();
    both->number = 7;
    bases->push_back(both);
    bases->push_back(Member<Both>(both));
    bases->emplace_back(Root<Both>(both));
    // Its own element, also when that is about to move.
    while (bases->size() < 20) bases->push_back(bases->front());
    bases->push_back(static_cast<Both*>(nullptr));
    bases->push_back(nullptr);
    bases->push_back({});
  });
  heap.collect();
  const Scope scope;
  ASSERT_EQ(bases->size(), 23);
  EXPECT_EQ(std::count(bases->begin() + 20, bases->end(), nullptr), 3);
  for (std::size_t i = 0; i < 20; ++i) EXPECT_EQ((*bases)[i]->number, 7);
}

TEST_P(Vectors, DestroyElementsThatHaveDestructors) {
  const Root<Vector<Mortal>> vector = make_rooted<Vector<Mortal>>();
  in_scope([&] {
    for (int i = 0; i < 10; ++i) vector->emplace_back(deaths);
    vector->erase(vector->begin() + 2, vector->begin() + 5);
  });
  EXPECT_EQ(deaths_after_a_cycle(), 3);
  in_scope([&] { vector->clear(); });
  EXPECT_EQ(deaths_after_a_cycle(), 10);
}

TEST_P(Vectors, AreNotSharedByASnapshotOfTheStructsThatHoldThem) {
  const Root<Array<Tree>> trees = make_rooted_array<Tree>(1000);
  EXPECT_TRUE(throws<std::invalid_argument>("share its storage", [&] { (void)snapshot(trees); }));
}

TEST_P(Vectors, RefuseWhatIsOutOfRange) {
  const Scope scope;
  Numbers& numbers = *make<Numbers>();
  EXPECT_TRUE(throws<std::out_of_range>("test empty()", [&] { numbers.pop_back(); }));
  numbers.push_back(1);
  EXPECT_TRUE(throws<std::out_of_range>("none at index 1", [&] { numbers[1] = 0; }));
  EXPECT_TRUE(throws<std::out_of_range>("none at index 1", [&] { numbers.erase(numbers.end()); }));
  EXPECT_EQ(numbers.size(), 1);
}

TEST_P(Vectors, LoseNothingAtTheCap) {
  const Scope scope;
  Vector<Wide>& vector = *make<Vector<Wide>>();
  Node* node = make<Node>();
  std::size_t count = 0;
  EXPECT_TRUE(throws<std::bad_alloc>("at its cap", [&] {
    for (;; ++count) vector.push_back({.node = node});
  }));
  EXPECT_EQ(vector.size(), count);
  EXPECT_TRUE(std::ranges::all_of(vector, [&](const Wide& wide) { return wide.node == node; }));
}

}  // namespace tandem::test::vector_test
