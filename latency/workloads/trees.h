#pragma once

#include <memory>

#include "latency/workloads/common.h"

namespace tandem::latency {

// Short-lived trees beside a long-lived one.
template <class M>
class Trees {
 public:
  // The old tree is built as a crown and then the subtrees under each of its leaves, to keep the
  // Scopes short.
  Trees(Sequence& sequence, unsigned halvings) : sequence_(sequence) {
    const Word crown_depth = kOldDepth - halvings - kSubtreeDepth - 1;
    {
      [[maybe_unused]] const typename M::Scope scope;
      old_ = build(crown_depth, 1);
    }
    // The bits of a node's value, after the first, spell the path to it.
    for (Word value = Word{1} << crown_depth; value < Word{2} << crown_depth; ++value) {
      [[maybe_unused]] const typename M::Scope scope;
      Node* leaf = old_.get();
      for (Word bit = crown_depth; bit-- > 0;) {
        leaf = ((value >> bit) & 1) != 0 ? leaf->right.get() : leaf->left.get();
      }
      leaf->left = build(kSubtreeDepth, 2 * value);
      leaf->right = build(kSubtreeDepth, (2 * value) + 1);
    }
  }

  void run(Word i) { sequence_.mix(walk(std::to_address(build(8 + sequence_.below(3), i)))); }

  // The value to mix into the checksum after the window.
  [[nodiscard]] Word final_value() const { return walk(old_.get()); }

 private:
  static constexpr Word kOldDepth = 21;
  static constexpr Word kSubtreeDepth = 9;

  struct Node {
    typename M::template Field<Node> left;
    typename M::template Field<Node> right;
    Word value = 0;

    void visit(typename M::Visitor& visitor) const { visitor(left, right); }
  };

  static typename M::template Owned<Node> build(Word depth, Word value) {
    auto node = M::template make<Node>();
    node->value = value;
    if (depth > 0) {
      node->left = build(depth - 1, 2 * value);
      node->right = build(depth - 1, (2 * value) + 1);
    }
    return node;
  }

  static Word walk(const Node* node) {
    const Node* left = node->left.get();
    return left != nullptr ? node->value + walk(left) + walk(node->right.get()) : node->value;
  }

  Sequence& sequence_;
  typename M::template Root<Node> old_;
};

}  // namespace tandem::latency
