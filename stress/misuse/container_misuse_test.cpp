// Mistakes with trailing storage and containers.

#include "stress/misuse/misuse.h"
#include "tandem/concurrent_map.h"
#include "tandem/trailing.h"
#include "tandem/vector.h"

namespace tandem::misuse::container_misuse_test {

struct Label {
  using trailing_type = char;
  char* cursor = nullptr;
};

struct HalfVisited {
  void visit(Visitor& visitor) const { visitor(named); }
  Member<Node> named;
  Member<Node> omitted;
};

struct Row {
  using trailing_type = HalfVisited;
};

TEST(TrailingMisuse, APointerToItsOwnElementsIsFound) {
  expect_report("a movable object points into itself, from offset 0", [](Heap&) {
    const Scope scope;
    auto* label = make_with_trailing<Label>(100);
    label->cursor = &trailing(label)[50];
  });
}

TEST(TrailingMisuse, WhatIsNotAWholeObjectIsFound) {
  expect_report("not a whole managed object", [](Heap&) {
    const Scope scope;
    Label label;
    (void)trailing(&label);
  });
  expect_report("not a whole managed object", [](Heap&) {
    const Scope scope;
    (void)trailing(&make<Vector<Label>>()->emplace_back());
  });
}

TEST(ContainerMisuse, AMemberThatAnElementOmitsIsFound) {
  expect_report("offset 48 of [a-z_:]*Row is never traced", [](Heap&) {
    const Scope scope;
    trailing(make_with_trailing<Row>(3))[2].omitted = make<Node>();
  });
  expect_report("is never traced", [](Heap&) {
    const Scope scope;
    make<ConcurrentMap<int, HalfVisited>>()->insert(1, {nullptr, make<Node>()});
  });
}

TEST(ContainerMisuse, AReferenceFromAnEarlierScopeIsFound) {
  expect_report("from an earlier Scope", [](Heap&) {
    Scope scope;
    const Local vector = make<Vector<Member<Node>>>();
    Member<Node>& element = vector->emplace_back();
    scope.renew();
    element = make<Node>();
  });
}

}  // namespace tandem::misuse::container_misuse_test
