#pragma once

#include <memory>

#include "latency/workloads/common.h"

namespace tandem::latency {

template <class M>
struct TreeNode {
  typename M::template Field<TreeNode> left;
  typename M::template Field<TreeNode> right;
  Word value = 0;

  void visit(typename M::Visitor& visitor) const { visitor(left, right); }

  static typename M::template Owned<TreeNode> build(Word depth, Word value) {
    auto node = M::template make<TreeNode>();
    node->value = value;
    if (depth > 0) {
      node->left = build(depth - 1, 2 * value);
      node->right = build(depth - 1, (2 * value) + 1);
    }
    return node;
  }

  static Word walk(const TreeNode* node) {
    const TreeNode* child = node->left.get();
    return child != nullptr ? node->value + walk(child) + walk(node->right.get()) : node->value;
  }
};

// Short-lived trees beside `old_trees` long-lived ones.
template <class M>
class Trees {
 public:
  Trees(Sequence& sequence, unsigned halvings, Word old_trees)
      : sequence_(sequence), old_trees_(old_trees) {
    create_array<M, Node>(old_, old_trees);
    for (Word tree = 0; tree < old_trees; ++tree) build_old(tree, kOldDepth - halvings);
  }

  void run(Word i) { sequence_.mix(Node::walk(std::to_address(build_young(i)))); }

  // The value to mix into the checksum after the window.
  [[nodiscard]] Word final_value() const {
    Word sum = 0;
    for (Word tree = 0; tree < old_trees_; ++tree) sum += Node::walk(M::get(old_.get(), tree));
    return sum;
  }

 protected:
  using Node = TreeNode<M>;

  Sequence& sequence() { return sequence_; }
  auto build_young(Word i) { return Node::build(8 + sequence_.below(3), i); }

 private:
  static constexpr Word kOldDepth = 21;
  static constexpr Word kSubtreeDepth = 9;

  // A crown first and then the subtrees under each of its leaves, to keep the Scopes short.
  void build_old(Word tree, Word depth) {
    const Word crown_depth = depth - kSubtreeDepth - 1;
    {
      [[maybe_unused]] const typename M::Scope scope;
      M::set(old_.get(), tree, Node::build(crown_depth, 1));
    }
    // The bits of a node's value, after the first, spell the path to it.
    for (Word value = Word{1} << crown_depth; value < Word{2} << crown_depth; ++value) {
      [[maybe_unused]] const typename M::Scope scope;
      Node* leaf = M::get(old_.get(), tree);
      for (Word bit = crown_depth; bit-- > 0;) {
        leaf = ((value >> bit) & 1) != 0 ? leaf->right.get() : leaf->left.get();
      }
      leaf->left = Node::build(kSubtreeDepth, 2 * value);
      leaf->right = Node::build(kSubtreeDepth, (2 * value) + 1);
    }
  }

  Sequence& sequence_;
  Word old_trees_;
  ArrayRoot<M, Node> old_;
};

// As Trees, but each new tree is kept for 64 operations and is walked at the end of its life.
template <class M>
class KeptTrees : private Trees<M> {
 public:
  KeptTrees(Sequence& sequence, unsigned halvings, Word old_trees)
      : Trees<M>(sequence, halvings, old_trees) {
    create_array<M, Node>(ring_, kRing);
    for (Word slot = 0; slot < kRing; ++slot) {
      [[maybe_unused]] const typename M::Scope scope;
      M::set(ring_.get(), slot, this->build_young(slot));
    }
  }

  void run(Word i) {
    this->sequence().mix(Node::walk(M::get(ring_.get(), i % kRing)));
    M::set(ring_.get(), i % kRing, this->build_young(i));
  }

  using Trees<M>::final_value;

 private:
  using Node = TreeNode<M>;
  static constexpr Word kRing = 64;

  ArrayRoot<M, Node> ring_;
};

}  // namespace tandem::latency
