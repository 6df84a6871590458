// Pointers, views and Scopes that are used in the wrong place, at the wrong time or by the wrong
// thread.

#include <optional>

#include "stress/misuse/misuse.h"

namespace tandem::misuse {
namespace {

constexpr const char* kStaleNode =
    "a pointer to [a-z:]*Node was used that this Scope did not obtain";
constexpr const char* kStaleMember = "a Member<[a-z:]*Node> was reached through a pointer from an";

// The object is alive and has not moved, so nothing but the check could notice.
template <class T>
T* stale(T* (*make_one)()) {
  static Root<T> root;
  const Scope scope;
  root = make_one();
  return root.get();
}
Node* stale_node() {
  return stale<Node>([] { return make<Node>(); });
}

template <void (*Use)(Node*)>
void use_in_next_scope(Heap& /*heap*/) {
  Node* node = stale_node();
  const Scope scope;
  Use(node);
}

// Every way to store a pointer.
void to_member(Node* node) { make<Node>()->next = node; }
void to_tagged(Node* node) { make<Node>()->tagged.exchange(Tagged(node, 1)); }
void to_element(Node* node) { make_array<Member<Node>>(kLarge)->set(1, node); }
void to_root(Node* node) { const Root root(node); }
void to_local(Node* node) { const Local local(node); }
void to_pin(Node* node) { const Pin<Node> pin(node); }
void by_root_swap(Node* node) {
  Node* expected = nullptr;
  Root<Node>().compare_exchange(expected, node);
}

template <void (*... Stores)(Node*)>
struct EachStore {
  static void of_stale() { (expect_report(kStaleNode, use_in_next_scope<Stores>), ...); }
  static void of_unmanaged() {
    (expect_report("a pointer to [a-z:]*Node was stored that points outside the heap",
                   [](Heap&) {
                     const Scope scope;
                     Node on_stack;
                     Stores(&on_stack);
                   }),
     ...);
  }
};
using Stores = EachStore<to_member, to_tagged, to_element, to_root, to_local, to_pin, by_root_swap>;

TEST(StoredPointer, FromAnEarlierScope) { Stores::of_stale(); }
TEST(StoredPointer, OutsideTheHeap) { Stores::of_unmanaged(); }

TEST(StoredPointer, IntoTheMiddleOfAnObject) {
  struct Outer {
    std::int64_t before;
    Node inner;
  };
  expect_report("middle of an object, at offset 8 of .*Outer", [](Heap&) {
    const Scope scope;
    to_member(&make<Outer>()->inner);
  });
  expect_report("middle of an object, at offset 0 of an element of an Array<", [](Heap&) {
    const Scope scope;
    const auto view = make_array<Node>(kLarge)->write();
    to_root(&view[0]);
  });
}

TEST(StoredPointer, WhoseAddressTheRewindWouldHaveReused) {
  expect_report(kStaleNode, [](Heap&) {
    Scope scope;
    Node* garbage = make<Node>();
    scope.renew();
    to_member(garbage);
  });
}

TEST(StoredPointer, FromAnotherThread) {
  expect_report("\\(borrower\\): a pointer to [a-z:]*Node was used", [](Heap&) {
    const Scope scope;
    Node* node = make<Node>();
    on_thread("borrower", [node] {
      const Scope own;
      to_root(node);
    });
  });
}

void read_member(Node* node) { static_cast<void>(node->next.get()); }
void test_member(Node* node) { static_cast<void>(node->next == nullptr); }
void clear_member(Node* node) { node->next = nullptr; }
void hash(Node* node) { identity_hash(node); }

TEST(StalePointer, IsReportedAtEachUseThatTandemSees) {
  expect_report(kStaleMember, use_in_next_scope<read_member>);
  expect_report(kStaleMember, use_in_next_scope<test_member>);
  expect_report(kStaleMember, use_in_next_scope<clear_member>);
  expect_report("this Scope did not obtain", use_in_next_scope<hash>);
  expect_report("a pointer to [a-z:]*Array<int> was used that this Scope", [](Heap&) {
    auto* array = stale<Array<int>>([] { return make_array<int>(kLarge); });
    const Scope scope;
    array->set(0, 1);
  });
}

TEST(StalePointer, OutsideAnyScope) {
  expect_report("Array<int> was used outside any Scope", [](Heap&) {
    static_cast<void>(stale<Array<int>>([] { return make_array<int>(kSmall); })->get(0));
  });
  expect_report("Member<[a-z:]*Node> was read outside any Scope",
                [](Heap&) { read_member(stale<Node>([] { return make<Node>(make<Node>()); })); });
}

template <void (*End)()>
void use_after(Heap& /*heap*/) {
  const Scope scope;
  Node* node = make<Node>();
  End();
  to_root(node);
}
void leave_for_a_moment() { const Unscoped unscoped; }

TEST(StalePointer, AfterASafepointThatDidNotRenewOrAnUnscoped) {
  expect_report(kStaleNode, use_after<safepoint>);
  expect_report(kStaleNode, use_after<leave_for_a_moment>);
}

TEST(StalePointer, InAMemberOutsideTheHeap) {
  expect_report("Member<[a-z:]*Node> that lives outside the heap", [](Heap&) {
    Scope scope;
    const Member<Node> on_stack = make<Node>();
    scope.renew();
    static_cast<void>(on_stack.get());
  });
}

template <void (*End)()>
void keep_view_open(Heap& /*heap*/) {
  const Scope scope;
  const auto view = make_array<int>(kSmall)->read();
  End();
}

TEST(View, OpenWhenPointersEnd) {
  expect_report("view of an Array<int> is still open at safepoint", keep_view_open<safepoint>);
  expect_report("still open at Unscoped", keep_view_open<leave_for_a_moment>);
  expect_report("still open at renew", [](Heap&) {
    Scope scope;
    const auto view = make_array<int>(kLarge)->write();
    scope.renew();
  });
  expect_report("still open at the end of its Scope", [](Heap&) {
    const auto view = [] {
      const Scope scope;
      return make_array<int>(kLarge)->write();
    }();
  });
}

TEST(View, ElementUsedAfterItCloses) {
  expect_report("through a view that has closed", [](Heap&) {
    const Scope scope;
    Member<Node>* element = nullptr;
    make_array<Member<Node>>(kLarge)->update(7, [&](Member<Node>& each) { element = &each; });
    *element = make<Node>();
  });
}

TEST(WrongThread, IsNamedBesideTheRightOne) {
  expect_report("\\(closer\\): a Scope was closed here, but it belongs to thread [0-9]+ \\(opener",
                [](Heap&) {
                  on_thread("opener", [] {
                    std::optional<Scope> scope(std::in_place);
                    on_thread("closer", [&] {
                      const Scope own;
                      scope.reset();
                    });
                  });
                });
  expect_report("\\(other\\): a Scope was renewed here", [](Heap&) {
    Scope scope;
    on_thread("other", [&] { scope.renew(); });
  });
  expect_report("\\(other\\): an Unscoped was ended here", [](Heap&) {
    const Scope scope;
    std::optional<Unscoped> unscoped(std::in_place);
    on_thread("other", [&] { unscoped.reset(); });
  });
  expect_report("\\(other\\): a view of an Array was used here", [](Heap&) {
    const Scope scope;
    const auto view = make_array<int>(kLarge)->write();
    on_thread("other", [&] { view[0] = 1; });
  });
  expect_report("\\(other\\): a Local of another thread", [](Heap&) {
    const Scope scope;
    const Local node = make<Node>();
    on_thread("other", [&] {
      const Scope own;
      to_root(node.get());
    });
  });
}

}  // namespace
}  // namespace tandem::misuse
