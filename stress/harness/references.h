#pragma once

// Checked operations on anything that refers to a Node: a Member, a Root or an array's element.

#include <cstddef>

#include "stress/harness/worker.h"

namespace tandem::stress {

// An element, with the interface of a Member.
struct ElementOf {
  [[nodiscard]] Node* get() const { return array.get(index); }
  ElementOf& operator=(Node* node) {
    array.set(index, node);
    return *this;
  }
  Node* exchange(Node* node) const { return array.exchange(index, node); }
  bool compare_exchange(Node*& expected, Node* desired) const {
    return array.compare_exchange(index, expected, desired);
  }

  Array<Member<Node>>& array;
  std::size_t index;
};

inline void expect_node(const Node* found, NodeId expected) {
  expect_equal("the node that a reference leads to", id_of(found), expected);
}

// It races with stores to the same reference.
template <class Reference>
Node* load_reference(const Reference& reference, const Cell& cell) {
  Node* node = nullptr;
  if (const auto expected = cell.observe([&] { node = reference.get(); })) {
    expect_node(node, *expected);
  }
  return node;
}

// Returns false if another thread has the Cell.
template <class Reference>
bool store_reference(Reference&& reference, Cell& cell, Node* node) {
  Cell::Claim claim(cell);
  if (!claim) return false;
  expect_node(reference.get(), claim.value());
  reference = node;
  claim.set(id_of(node));
  return true;
}

// One random operation. What it displaces goes into the hand, which may then be all that keeps it.
template <class Reference>
bool use_reference(Worker& worker, Reference&& reference, Cell& cell) {
  const std::size_t choice = worker.random.below(8);
  if (choice < 4) {
    worker.hold(load_reference(reference, cell));
    return true;
  }
  Node* node = worker.pick_or_null();
  if (choice == 4) return store_reference(reference, cell, node);

  Node* old = worker.pick_or_null();
  Cell::Claim claim(cell);
  if (!claim) return false;
  if (choice == 5) {
    const bool is_right_guess = id_of(old) == claim.value();
    expect(reference.compare_exchange(old, node) == is_right_guess,
           "compare_exchange did not tell whether two references lead to one node");
    expect(is_right_guess || reference.compare_exchange(old, node),
           "compare_exchange refused the pointer that it had just returned");
  } else {
    old = reference.exchange(node);
  }
  expect_node(old, claim.value());
  claim.set(id_of(node));
  worker.hold(old);
  return true;
}

}  // namespace tandem::stress
