#pragma once

#include <array>
#include <utility>

#include "latency/workloads/common.h"

namespace tandem::latency {

// Pointer chasing with no allocation. The lists fit in the first-level cache, so that no miss hides
// the price of a load barrier, and a node takes 32 bytes with a header or without.
template <class M>
class Chase {
 public:
  Chase(Sequence& sequence, unsigned /*halvings*/) : sequence_(sequence) {
    create_array<M, Node>(lists_, kLists);
    in_short_scopes<M>(kNodes, [&](Word) {
      const Word list = sequence_.below(kLists);
      auto node = M::template make<Node>();
      node->values = {sequence_.next(), sequence_.next()};
      node->next = M::take(lists_.get(), list);
      M::set(lists_.get(), list, std::move(node));
    });
  }

  void run(Word i) {
    Word sum = 0;
    const Node* node = M::get(lists_.get(), sequence_.below(kLists));
    for (; node != nullptr; node = node->next.get()) sum += node->values[i % 2];
    sequence_.mix(sum);
  }

 private:
  static constexpr Word kLists = 2;
  static constexpr Word kNodes = 512;

  struct Node {
    typename M::template Field<Node> next;
    std::array<Word, 2> values{};

    void visit(typename M::Visitor& visitor) const { visitor(next); }
  };

  Sequence& sequence_;
  ArrayRoot<M, Node> lists_;
};

}  // namespace tandem::latency
