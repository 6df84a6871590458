#pragma once

// The shape of an OrderedMap or an OrderedSet: an AVL tree that knows nothing of keys. Nodes know
// their parents and are only ever relinked, so an iterator is a node, and lasts as long as that.

#include <array>
#include <cstddef>
#include <cstdint>

#include "tandem/member.h"
#include "tandem/tagged_member.h"
#include "tandem/visitor.h"

namespace tandem::detail {

// The sides of a node, as indices.
inline constexpr std::size_t kBefore = 0;
inline constexpr std::size_t kAfter = 1;

// Which of a node's subtrees is the taller, by one.
enum class Lean : std::uint8_t { none, before, after };

inline Lean towards(std::size_t side) { return static_cast<Lean>(side + 1); }

// The start of each node.
class TreeLinks {
 public:
  [[nodiscard, gnu::always_inline]] TreeLinks* child(std::size_t side) const {
    return children_[side].get();
  }
  [[nodiscard, gnu::always_inline]] TreeLinks* parent() const { return parent_and_lean_.get(); }
  [[nodiscard, gnu::always_inline]] Lean lean() const {
    return static_cast<Lean>(parent_and_lean_.load().marks());
  }

  // For one of this node's children.
  [[nodiscard, gnu::always_inline]] std::size_t side_of(const TreeLinks* node) const {
    return child(kAfter) == node ? kAfter : kBefore;
  }

  // The next node in order on one side, or null.
  [[nodiscard]] TreeLinks* neighbour(std::size_t side) const {
    if (TreeLinks* below = child(side)) {
      while (TreeLinks* nearer = below->child(1 - side)) below = nearer;
      return below;
    }
    const TreeLinks* node = this;
    TreeLinks* above = parent();
    while (above != nullptr && above->child(side) == node) {
      node = above;
      above = above->parent();
    }
    return above;
  }

  void hang_from(TreeLinks* above, Lean lean) {
    parent_and_lean_ = Tagged(above, static_cast<unsigned>(lean));
  }
  void set_lean(Lean lean) { hang_from(parent(), lean); }

  void adopt(std::size_t side, TreeLinks* node) {
    children_[side] = node;
    if (node != nullptr) node->hang_from(this, node->lean());
  }

  void visit(Visitor& visitor) const { visitor(children_, parent_and_lean_); }

 private:
  friend class BalancedTree;

  std::array<Member<TreeLinks>, 2> children_;
  // A field for the lean would make many a node a third larger.
  TaggedMember<TreeLinks> parent_and_lean_;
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
    note_taller(parent, side);
  }

  void unlink(TreeLinks* node) {
    --size_;
    for (const std::size_t side : {kBefore, kAfter}) {
      if (outermost(side) == node) outermost_[side] = node->neighbour(1 - side);
    }
    // A node that has two children gives its place to the next one, which has one at most.
    const bool has_two = node->child(kBefore) != nullptr && node->child(kAfter) != nullptr;
    TreeLinks* cut = has_two ? node->neighbour(kAfter) : node;
    TreeLinks* shortened = cut->parent();
    const std::size_t shorter_side = shortened == nullptr ? kBefore : shortened->side_of(cut);
    // Its child, if it has one, is a leaf.
    replace(cut, cut->child(cut->child(kBefore) != nullptr ? kBefore : kAfter), Lean::none);
    if (has_two) {
      for (const std::size_t side : {kBefore, kAfter}) cut->adopt(side, node->child(side));
      replace(node, cut, node->lean());
      if (shortened == node) shortened = cut;
    }
    *node = {};  // or a node that waits for its destructor would keep others alive
    note_shorter(shortened, shorter_side);
  }

  void visit(Visitor& visitor) const { visitor(root_, outermost_); }

 private:
  [[gnu::always_inline]] static TreeLinks* load(const Member<TreeLinks>& way_in) {
    require_scope("using an OrderedMap or an OrderedSet");
    return way_in.get();
  }

  // Hangs `heir`, which may be null, where `node` hangs.
  void replace(const TreeLinks* node, TreeLinks* heir, Lean lean) {
    TreeLinks* above = node->parent();
    (above == nullptr ? root_ : above->children_[above->side_of(node)]) = heir;
    if (heir != nullptr) heir->hang_from(above, lean);
  }

  // Lifts the child on one side above `node`, and returns it. Both get new leans.
  TreeLinks* rotate(TreeLinks* node, std::size_t side, Lean of_node, Lean of_lifted) {
    TreeLinks* lifted = node->child(side);
    replace(node, lifted, of_lifted);
    node->adopt(side, lifted->child(1 - side));
    lifted->children_[1 - side] = node;
    node->hang_from(lifted, of_node);
    return lifted;
  }

  // For a node that is taller by two on one side. Returns the node that has taken its place.
  TreeLinks* rebalance(TreeLinks* node, std::size_t side) {
    const Lean outwards = towards(side);
    const Lean inwards = towards(1 - side);
    TreeLinks* taller = node->child(side);
    if (taller->lean() == outwards) return rotate(node, side, Lean::none, Lean::none);
    if (taller->lean() == Lean::none) return rotate(node, side, outwards, inwards);
    // The node between the two goes to the top, and each gets one of its subtrees.
    const Lean of_middle = taller->child(1 - side)->lean();
    rotate(taller, 1 - side, of_middle == inwards ? outwards : Lean::none, Lean::none);
    return rotate(node, side, of_middle == outwards ? inwards : Lean::none, Lean::none);
  }

  // These two go up from a node whose subtree on one side has changed its height by one, until a
  // subtree is as high as it was.

  void note_taller(TreeLinks* node, std::size_t side) {
    while (node->lean() == Lean::none) {
      node->set_lean(towards(side));
      TreeLinks* above = node->parent();
      if (above == nullptr) return;
      side = above->side_of(node);
      node = above;
    }
    if (node->lean() == towards(side)) {
      rebalance(node, side);
    } else {
      node->set_lean(Lean::none);
    }
  }

  void note_shorter(TreeLinks* node, std::size_t side) {
    while (node != nullptr) {
      if (node->lean() == towards(1 - side)) {
        node = rebalance(node, 1 - side);
      } else {
        node->set_lean(node->lean() == Lean::none ? towards(1 - side) : Lean::none);
      }
      TreeLinks* above = node->parent();
      if (node->lean() != Lean::none || above == nullptr) return;
      side = above->side_of(node);
      node = above;
    }
  }

  Member<TreeLinks> root_;
  std::array<Member<TreeLinks>, 2> outermost_;
  std::size_t size_ = 0;
};

}  // namespace tandem::detail
