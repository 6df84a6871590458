// The edges of the graph, and new nodes for it.

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Members final : public Family {
  bool step(Worker& worker) override {
    if (worker.random.one_in(8)) return worker.publish(make_linked(worker));
    Node* node = worker.pick();
    if (node == nullptr) return false;
    const std::size_t edge = worker.random.below(kEdges);
    Cell& cell = worker.world.record_of(*node).edges[edge];
    if (worker.random.one_in(16)) return copy(worker, node->edges[edge], cell);
    return use_reference(worker, node->edges[edge], cell);
  }

  static Node* make_linked(Worker& worker) {
    Node* node = worker.make();
    if (node == nullptr) return nullptr;
    store_reference(node->edges[0], worker.world.record_of(*node).edges[0], worker.pick_or_null());
    return node;
  }

  // From Member to Member, with no plain pointer between them.
  static bool copy(Worker& worker, Member<Node>& to, Cell& to_cell) {
    const Node* source = worker.pick();
    if (source == nullptr) return false;
    const Cell::Claim from(worker.world.record_of(*source).edges[0]);
    Cell::Claim claim(to_cell);
    if (!from || !claim) return false;
    expect(static_cast<bool>(to) == (claim.value() != 0), "a Member is wrong about being null");
    to = source->edges[0];
    claim.set(from.value());
    return true;
  }
};

const bool kHasMembers = add_family<Members>("members", 300);

}  // namespace
}  // namespace tandem::stress
