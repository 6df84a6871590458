#pragma once

// The shape of an OrderedMap or an OrderedSet: an AVL tree that knows nothing of keys. Nodes know
// their parents and are only ever relinked, so an iterator is a node, and lasts as long as that.

#include <algorithm>
#include <array>
#include <cstddef>

#include "tandem/member.h"
#include "tandem/visitor.h"

namespace tandem::detail {

// The sides of a node, as indices.
inline constexpr std::size_t kBefore = 0;
inline constexpr std::size_t kAfter = 1;

// The start of each node.
struct TreeLinks {
  [[nodiscard, gnu::always_inline]] TreeLinks* child(std::size_t side) const {
    return children[side].get();
  }

  // This node must have a parent.
  [[nodiscard, gnu::always_inline]] std::size_t side_in_parent() const {
    return parent->child(kAfter) == this ? kAfter : kBefore;
  }

  // The next node in order on one side, or null.
  [[nodiscard]] TreeLinks* neighbour(std::size_t side) const {
    if (TreeLinks* below = child(side)) {
      while (TreeLinks* nearer = below->child(1 - side)) below = nearer;
      return below;
    }
    const TreeLinks* node = this;
    TreeLinks* above = parent.get();
    while (above != nullptr && above->child(side) == node) {
      node = above;
      above = above->parent.get();
    }
    return above;
  }

  void adopt(std::size_t side, TreeLinks* node) {
    children[side] = node;
    if (node != nullptr) node->parent = this;
  }

  [[nodiscard, gnu::always_inline]] int height_on(std::size_t side) const {
    const TreeLinks* node = child(side);
    return node == nullptr ? 0 : node->height;
  }
  void measure() { height = 1 + std::max(height_on(kBefore), height_on(kAfter)); }

  void visit(Visitor& visitor) const { visitor(children, parent); }

  std::array<Member<TreeLinks>, 2> children;
  Member<TreeLinks> parent;
  int height = 1;
};

class BalancedTree {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard, gnu::always_inline]] TreeLinks* root() const { return load(root_); }
  // The first node or the last. Null if there is none.
  [[nodiscard, gnu::always_inline]] TreeLinks* outermost(std::size_t side) const {
    return load(outermost_[side]);
  }

  // `parent` has no child on that side. It is null for the first node.
  void link(TreeLinks* node, TreeLinks* parent, std::size_t side) {
    ++size_;
    if (parent == nullptr) {
      root_ = outermost_[kBefore] = outermost_[kAfter] = node;
      return;
    }
    parent->adopt(side, node);
    if (outermost(side) == parent) outermost_[side] = node;
    rebalance(parent);
  }

  void unlink(TreeLinks* node) {
    --size_;
    for (const std::size_t side : {kBefore, kAfter}) {
      if (outermost(side) == node) outermost_[side] = node->neighbour(1 - side);
    }
    // A node that has two children gives its place to the next one, which has one at most.
    const bool has_two = node->children[kBefore] && node->children[kAfter];
    TreeLinks* cut = has_two ? node->neighbour(kAfter) : node;
    TreeLinks* shortened = cut->parent.get();
    replace(cut, cut->child(cut->children[kBefore] ? kBefore : kAfter));
    if (has_two) {
      for (const std::size_t side : {kBefore, kAfter}) cut->adopt(side, node->child(side));
      cut->height = node->height;
      replace(node, cut);
      if (shortened == node) shortened = cut;
    }
    *node = {};  // or a node that waits for its destructor would keep others alive
    rebalance(shortened);
  }

  void visit(Visitor& visitor) const { visitor(root_, outermost_); }

 private:
  [[gnu::always_inline]] static TreeLinks* load(const Member<TreeLinks>& way_in) {
    require_scope("using an OrderedMap or an OrderedSet");
    return way_in.get();
  }

  // Hangs `heir`, which may be null, where `node` hangs.
  void replace(const TreeLinks* node, TreeLinks* heir) {
    if (node->parent) return node->parent->adopt(node->side_in_parent(), heir);
    root_ = heir;
    if (heir != nullptr) heir->parent = nullptr;
  }

  // Lifts the child on one side above `node`, and returns it.
  TreeLinks* rotate(TreeLinks* node, std::size_t side) {
    TreeLinks* lifted = node->child(side);
    replace(node, lifted);
    node->adopt(side, lifted->child(1 - side));
    lifted->adopt(1 - side, node);
    node->measure();
    lifted->measure();
    return lifted;
  }

  // Goes up from a node whose subtree has changed, until a subtree is as high as it was.
  void rebalance(TreeLinks* node) {
    for (; node != nullptr; node = node->parent.get()) {
      const int old_height = node->height;
      const int lean = node->height_on(kAfter) - node->height_on(kBefore);
      if (lean < -1 || lean > 1) {
        const std::size_t side = lean > 0 ? kAfter : kBefore;
        TreeLinks* taller = node->child(side);
        if (taller->height_on(1 - side) > taller->height_on(side)) rotate(taller, 1 - side);
        node = rotate(node, side);
      } else {
        node->measure();
      }
      if (node->height == old_height) return;
    }
  }

  Member<TreeLinks> root_;
  std::array<Member<TreeLinks>, 2> outermost_;
  std::size_t size_ = 0;
};

}  // namespace tandem::detail
