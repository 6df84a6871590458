#include "tandem/reachable.h"

#include <ranges>
#include <vector>

#include "collector/testing/heap_fixture.h"

namespace tandem::test::reachable_test {

static_assert(std::ranges::input_range<Reachable>);

struct Side {
  std::size_t width = 0;
};
struct BothBases : Node, Side {};

struct Holder {
  void visit(Visitor& visitor) const { visitor(marked, number, weak, side); }

  TaggedMember<Node> marked;
  TaggedMember<Node> number;
  WeakMember<Node> weak;
  Member<Side> side;
};

// Inside a Scope. It calls safepoint().
std::vector<std::size_t> values_reached_from(const void* start) {
  std::vector<std::size_t> values;
  for (const Reached object : reachable(start)) {
    if (const auto* node = object.as<Node>()) values.push_back(node->value);
    safepoint();
  }
  return values;
}

class Traversal : public HeapFixture {};
INSTANTIATE_TEST_SUITE_P(, Traversal, every_mode(), mode_name);

TEST_P(Traversal, GivesEachObjectOnceNearestFirst) {
  const Scope scope;
  Node* last = make<Node>(3U);
  Nodes* start = make_array<Member<Node>>(3);
  start->set(0, make<Node>(1U, last));
  start->set(2, make<Node>(2U, last));
  last->next = start->get(0);
  EXPECT_EQ(values_reached_from(start), (std::vector<std::size_t>{1, 2, 3}));
  EXPECT_TRUE(values_reached_from(nullptr).empty());
}

TEST_P(Traversal, FollowsMarksAndInnerBasesButNothingWeak) {
  const Scope scope;
  auto* holder = make<Holder>();
  auto* both = make<BothBases>();
  holder->marked = Tagged<Node>(make<Node>(1U), 2);
  holder->number = Tagged<Node>::from_integer(5);
  holder->weak = make<Node>(2U);
  holder->side = both;
  std::vector<const void*> found;
  for (const Reached object : reachable(holder)) found.push_back(object.address());
  EXPECT_EQ(found, (std::vector<const void*>{holder, holder->marked.get(), both}));
}

TEST_P(Traversal, DescribesWhatItGives) {
  const Scope scope;
  for (const std::size_t length : {3U, 3000U}) {
    Reachable range = reachable(make_array<std::size_t>(length));
    const Reached array = *range.begin();
    EXPECT_TRUE(array.is_array() && array.as<const Words>() && !array.as<std::size_t>());
    EXPECT_EQ(array.bytes(), 8 * length);
  }
  const Reached node = *reachable(make<Node>()).begin();
  EXPECT_TRUE(!node.is_array() && node.bytes() == sizeof(Node) && !node.as<Side>());
  EXPECT_EQ(node.type_name(), "tandem::test::Node");
}

TEST_P(Traversal, SurvivesMovesBetweenItsSteps) {
  constexpr std::size_t kCount = 2500;
  const auto nodes = make_rooted_array<Member<Node>>(2 * kCount);
  const Scope scope;
  for (std::size_t i = 0; i < nodes->size(); ++i) {
    nodes->set(i, i < kCount ? make<Node>(i) : nodes->get(i - kCount));
  }
  std::size_t seen = 0;
  for (const Reached object : reachable(nodes.get())) {
    if (object.is_array()) continue;
    ASSERT_EQ(object.as<Node>()->value, seen++);
    if (seen % 500 != 0) continue;
    const Unscoped unscoped;
    heap.compact();
  }
  EXPECT_EQ(seen, kCount);
}

TEST_P(Traversal, KeepsWhatItHasFoundUntilItEnds) {
  {
    Reachable range = in_scope([&] { return reachable(make_watched_node(1)); });
    EXPECT_EQ(deaths_after_a_cycle(), 0);
    EXPECT_TRUE(throws<std::logic_error>("a traversal", [&] { ++range.begin(); }));
    const Scope scope;
    EXPECT_EQ(std::ranges::distance(range), 2);
    EXPECT_TRUE(throws<std::out_of_range>("at its end", [&] { *range.begin(); }));
  }
  heap.collect();  // a trace may have been under way
  EXPECT_EQ(deaths_after_a_cycle(), 1);
}

TEST_P(Traversal, NeedsAScopeAndAManagedObject) {
  const Side local;
  EXPECT_TRUE(throws<std::logic_error>("reachable()", [] { (void)reachable<Node>(nullptr); }));
  const Scope scope;
  EXPECT_TRUE(throws<std::invalid_argument>("outside the heap", [&] { (void)reachable(&local); }));
}

}  // namespace tandem::test::reachable_test
