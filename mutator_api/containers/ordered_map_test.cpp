// What is special to OrderedMap and OrderedSet. differential_test.cpp compares them with the
// standard's.

#include "tandem/ordered_map.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <random>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "collector/testing/heap_fixture.h"

namespace tandem::test::ordered_map_test {

// It holds a map of its own type by value.
struct Folder {
  void visit(Visitor& visitor) const { visitor(folders, files); }
  OrderedMap<std::string, Folder, std::less<>> folders;
  Vector<Member<Node>> files;
};

static_assert(std::ranges::bidirectional_range<decltype(Folder::folders)> &&
              std::ranges::bidirectional_range<const OrderedSet<int>> && is_movable_v<Folder>);

using OrderedMaps = HeapFixture;
INSTANTIATE_TEST_SUITE_P(, OrderedMaps, every_mode(), mode_name);

TEST_P(OrderedMaps, NestByValueAndLookUpByAView) {
  const Root<Folder> top = make_rooted<Folder>();
  in_scope([&] {
    top->folders["a"].folders["b"].files.push_back(make_watched_node(1));
    top->folders["c"] = top->folders["a"];
    top->folders["a"].folders["b"].files[0] = make_watched_node(2);
  });
  heap.compact();
  in_scope([&] {
    for (std::size_t value = 2; const auto& [name, folder] : top->folders) {
      EXPECT_EQ(folder.folders.find(std::string_view("b"))->second.files[0]->value, value--);
    }
    EXPECT_TRUE(throws<std::out_of_range>("use find()", [&] { (void)top->folders.at("b"); }));
    top->folders.erase("c");
  });
  heap.collect();
  heap.drain_finalizers();
  EXPECT_EQ(deaths_after_a_cycle(), 1);
}

struct Heir {
  ~Heir() { *seen = node->value; }
  void visit(Visitor& visitor) const { visitor(node); }
  std::size_t* seen;
  Member<Node> node;
};

TEST_P(OrderedMaps, LetTheDestructorOfAValueReadItsMembers) {
  static_assert(
      destructor_is_unordered<detail::TreeNode<std::pair<const std::string, Folder>>>::value);
  std::size_t seen = 0;
  in_scope([&] { make<OrderedMap<std::string, Heir>>()->try_emplace("a", &seen, make<Node>(7U)); });
  heap.collect();
  heap.drain_finalizers();
  EXPECT_EQ(seen, 7U);
}

// It has state, which is traced.
struct NearerTo {
  bool operator()(const Node* left, const Node* right) const {
    return (left->value ^ centre->value) < (right->value ^ centre->value);
  }
  void visit(Visitor& visitor) const { visitor(centre); }
  Member<Node> centre;
};

TEST_P(OrderedMaps, OrderObjectsByAComparatorWhileTheyMove) {
  using Near = OrderedSet<Member<Node>, NearerTo>;
  const Root<Near> set = in_scope([] { return Root<Near>(make<Near>(NearerTo{make<Node>(5U)})); });
  for (std::size_t value = 0; value < 8; ++value) {
    in_scope([&] { set->insert(make<Node>(value)); });
    if (value % 4 == 0) heap.compact();
  }
  const Scope scope;
  for (std::size_t distance = 0; const Node* node : Near(*set)) {
    EXPECT_EQ(node->value, 5 ^ distance++);
  }
}

struct Counting {
  bool operator()(int left, int right) const { return ++*comparisons, left < right; }
  int* comparisons;
};

TEST_P(OrderedMaps, StayBalancedAndKeepEachEntryInPlace) {
  const Scope scope;
  int comparisons = 0;
  OrderedSet<int, Counting> set({0}, Counting{&comparisons});
  const auto zero = set.begin();
  const auto deepest_search = [&] {
    int most = 0;
    for (const int key : set) {
      comparisons = 0;
      EXPECT_TRUE(set.contains(key));
      most = std::max(most, comparisons - 1);
    }
    return most;
  };
  // Closing in from both sides needs double rotations.
  for (int key = 1; key <= 256; ++key) set.insert({key, 1000 - key});
  EXPECT_LE(deepest_search(), 12);  // the height of the most lopsided AVL tree of 513 nodes
  erase_if(set, [](int key) { return (key & (key - 1)) != 0; });
  ASSERT_EQ(set.size(), 10U);
  EXPECT_LE(deepest_search(), 4);
  EXPECT_TRUE(zero == set.begin() && *std::next(zero) == 1);
}

// The height of a subtree, or -1 if any of its nodes has the wrong parent or lean.
int checked_height(const detail::TreeLinks* node, const detail::TreeLinks* parent) {
  using detail::Lean;
  if (node == nullptr) return 0;
  const int before = checked_height(node->child(detail::kBefore), node);
  const int after = checked_height(node->child(detail::kAfter), node);
  const bool is_sound =
      before >= 0 && after >= 0 && node->parent() == parent &&
      after + int{node->lean() == Lean::before} == before + int{node->lean() == Lean::after};
  return is_sound ? 1 + std::max(before, after) : -1;
}

// A wrong lean loses no entry, and only makes the tree lopsided in time.
TEST_P(OrderedMaps, EachNodeKnowsWhichOfItsSidesIsTaller) {
  using detail::TreeLinks;
  const Scope scope;
  detail::BalancedTree tree;
  std::vector<TreeLinks*> nodes;
  std::mt19937 random(1);
  for (int step = 0; step < 4000; ++step) {
    const unsigned erasures_in_four = step / 500 % 2 == 0 ? 1 : 3;
    if (!nodes.empty() && random() % 4 < erasures_in_four) {
      std::swap(nodes[random() % nodes.size()], nodes.back());
      tree.unlink(nodes.back());
      nodes.pop_back();
    } else {
      TreeLinks* parent = nullptr;
      std::size_t side = 0;
      for (TreeLinks* node = tree.root(); node != nullptr; node = node->child(side)) {
        parent = node;
        side = random() % 2;
      }
      tree.link(nodes.emplace_back(make<TreeLinks>()), parent, side);
    }
    ASSERT_GE(checked_height(tree.root(), nullptr), 0) << "after step " << step;
  }
}

TEST_P(OrderedMaps, CompareAndMergeAsTheStandardOnesDo) {
  const Scope scope;
  using Map = OrderedMap<int, int>;
  Map one{{1, 1}, {2, 2}};
  Map other{{2, 0}, {3, 3}};
  EXPECT_TRUE(one < other && one != other);
  one.merge(other);
  EXPECT_TRUE((one == Map{{1, 1}, {2, 2}, {3, 3}} && other == Map{{2, 0}}));
  EXPECT_TRUE(throws<std::out_of_range>("use find()", [&] { one.erase(one.end()); }));
}

}  // namespace tandem::test::ordered_map_test
