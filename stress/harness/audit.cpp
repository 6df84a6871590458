#include "stress/harness/audit.h"

#include <utility>

#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

constexpr std::size_t kMostNodes = 5000;

}  // namespace

void Audit::reach(Node* node, NodeId expected) {
  expect_node(node, expected);
  if (node == nullptr || reached_[expected]) return;
  reached_[expected] = true;
  found_.push_back(node);
}

void Audit::reach_all(const SharedArray<Member<Node>>& array) {
  for (std::size_t at = 0; at < array.cells.size(); ++at) {
    reach(array.root->get(at), array.cells[at].value());
  }
}

std::vector<bool> Audit::finish() {
  // NOLINTNEXTLINE(modernize-loop-convert): check() adds to it
  for (std::size_t at = 0; at < found_.size(); ++at) check(*found_[at]);
  return std::move(reached_);
}

// Returns false if the edge should be cut.
bool Audit::follow(Node* node, NodeId expected) {
  expect_node(node, expected);
  if (node != nullptr && !reached_[expected] && found_.size() >= kMostNodes) return false;
  reach(node, expected);
  return true;
}

// Relaxed throughout: the Workers have been joined.
void Audit::check(Node& node) {
  Record& record = world_.record_of(node);
  record.check_contents(node);
  expect_equal("a plain field", node.plain, record.plain.value());
  expect_equal("an atomic field", node.count.load(std::memory_order_relaxed),
               record.count.load(std::memory_order_relaxed));
  if (const std::uint64_t hash = record.hash.load(std::memory_order_relaxed)) {
    expect_equal("an identity hash", identity_hash(&node), hash);
  }

  for (std::size_t edge = 0; edge < kEdges; ++edge) {
    if (follow(node.edges[edge].get(), record.edges[edge].value())) continue;
    node.edges[edge] = nullptr;
    record.edges[edge].reset();
  }
  expect_equal("a TaggedMember", value_of(node.tagged.load()), record.tagged.value());
  if (!follow(node.tagged.get(), TaggedValue::node(record.tagged.value()))) {
    node.tagged.store({});
    record.tagged.reset();
  }
}

}  // namespace tandem::stress
