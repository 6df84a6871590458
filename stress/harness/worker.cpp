#include "stress/harness/worker.h"

#include "stress/harness/references.h"

namespace tandem::stress {

Node* Worker::pick() {
  Node*& node = random.among(hand_);
  if (node == nullptr) {
    const std::size_t at = random.below(world.hub.cells.size());
    node = load_reference(ElementOf{*world.hub.root, at}, world.hub.cells[at]);
  }
  if (node == nullptr) node = make();
  if (node != nullptr) world.record_of(*node);
  return node;
}

void Worker::hold(Node* node) {
  if (node == nullptr) return;
  world.record_of(*node);
  random.among(hand_) = node;
}

void Worker::check_hand() const {
  for (const Node* node : hand_) {
    if (node != nullptr) world.record_of(*node);
  }
}

bool Worker::publish(Node* node) {
  if (node == nullptr) return false;
  Node* parent = random.one_in(2) ? pick() : nullptr;
  hold(node);
  if (parent != nullptr) {
    const std::size_t edge = random.below(kEdges);
    return store_reference(parent->edges[edge], world.record_of(*parent).edges[edge], node);
  }
  const std::size_t at = random.below(world.hub.cells.size());
  return store_reference(ElementOf{*world.hub.root, at}, world.hub.cells[at], node);
}

Identity Worker::new_identity() {
  if (ids_.empty()) ids_ = world.shadow.take_ids();
  if (ids_.empty()) return {};
  const NodeId id = ids_.front();
  ids_ = ids_.subspan(1);

  // Relaxed: the Record is published with the first reference to its node.
  Record& record = world.shadow[id];
  record.destructor.store(Record::Destructor::none, std::memory_order_relaxed);
  record.count.store(0, std::memory_order_relaxed);
  record.hash.store(0, std::memory_order_relaxed);
  for (Cell& edge : record.edges) edge.reset();
  record.tagged.reset();
  record.plain.reset();
  return {id, ++record.serial};
}

}  // namespace tandem::stress
