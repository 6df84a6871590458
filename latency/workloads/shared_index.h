#pragma once

// Beside Scope, Root, Visitor and make<T>() (see common.h), the manager M supplies:
//
//   M::Link<T>      A reference that one thread assigns to while others call its get().
//   retire(node)    Frees a node that has been unlinked, once no reader can be using it.

#include <array>
#include <utility>

#include "latency/workloads/sequence.h"

namespace tandem::latency {

// The search tree of shared-readers. Any number of threads read it while one replaces its nodes.
// A replacement holds what the old node held, so what a reader sees does not depend on timing.
template <class M>
class SharedIndex {
 public:
  SharedIndex() {
    [[maybe_unused]] const typename M::Scope scope;
    head_ = M::template make<Node>();
    head_->children[0] = build((kKeys + 1) / 2, (kKeys + 1) / 4);
  }

  static Word draw_key(Sequence& sequence) { return 1 + sequence.below(kKeys); }

  [[nodiscard]] Word look_up(Word key, Word i) const {
    auto node = head_->children[0].get();
    while (node->key != key) node = node->children[key > node->key ? 1 : 0].get();
    return node->values[i % kValues];
  }

  // No other thread unlinks nodes, so `link` stays good without a hold on its parent.
  void replace(Word key) {
    Link* link = head_->children.data();
    auto old = link->get();
    for (; old->key != key; old = link->get()) link = &old->children[key > old->key ? 1 : 0];
    auto fresh = M::template make<Node>();
    fresh->key = key;
    fresh->values = old->values;
    fresh->children[0] = old->children[0].get();
    fresh->children[1] = old->children[1].get();
    *link = std::move(fresh);
    M::retire(old);
  }

 private:
  static constexpr Word kKeys = (Word{1} << 16) - 1;
  static constexpr Word kValues = 4;

  struct Node;
  using Link = typename M::template Link<Node>;

  struct Node {
    std::array<Link, 2> children;
    Word key = 0;
    std::array<Word, kValues> values{};

    void visit(typename M::Visitor& visitor) const { visitor(children); }
  };

  static typename M::template Owned<Node> build(Word key, Word step) {
    auto node = M::template make<Node>();
    node->key = key;
    for (Word j = 0; j < kValues; ++j) node->values[j] = (key * kGolden) + j;
    if (step > 0) {
      node->children[0] = build(key - step, step / 2);
      node->children[1] = build(key + step, step / 2);
    }
    return node;
  }

  typename M::template Root<Node> head_;  // Is never replaced. Its first child is the tree.
};

// One reader of a SharedIndex, as a workload.
template <class M>
class SharedReader {
 public:
  SharedReader(Sequence& sequence, unsigned /*halvings*/, const SharedIndex<M>* index)
      : sequence_(sequence), index_(*index) {}

  void run(Word i) { sequence_.mix(index_.look_up(SharedIndex<M>::draw_key(sequence_), i)); }

 private:
  Sequence& sequence_;
  const SharedIndex<M>& index_;
};

}  // namespace tandem::latency
