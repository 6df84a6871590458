// Arrays whose elements are Members, or structs that have them.

#include <cstdint>

#include "stress/harness/delays.h"
#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

// Its size does not divide a line, so some elements lie across two.
struct Entry {
  void visit(Visitor& visitor) const { visitor(node); }

  std::uint64_t stamp;  // the node's id, spread
  Member<Node> node;
  std::uint64_t unused;
};

class Elements final : public Family {
 public:
  explicit Elements(World& world) : hub_(world.hub) {}

 private:
  bool step(Worker& worker) override {
    if (worker.random.one_in(4)) return use_entry(worker);
    SharedArray<Member<Node>>& shared = worker.random.one_in(4) ? small_ : hub_;
    const std::size_t at = worker.random.below(shared.cells.size());
    if (!worker.random.one_in(8)) {
      return use_reference(worker, ElementOf{*shared.root, at}, shared.cells[at]);
    }
    const auto view = shared.root->write(at, 1);
    maybe_linger(10);
    return use_reference(worker, view[0], shared.cells[at]);
  }

  bool use_entry(Worker& worker) {
    const std::size_t at = worker.random.below(entries_.cells.size());
    Node* node = worker.pick_or_null();
    const std::uint64_t stamp = id_of(node) * kSpread;
    Cell::Claim claim(entries_.cells[at]);
    if (!claim) return false;
    worker.hold(checked_entry(at, claim.value()));
    if (worker.random.one_in(2)) {
      entries_.root->set(at, &Entry::node, node);
      entries_.root->set(at, &Entry::stamp, stamp);
    } else {
      entries_.root->update(at, [&](Entry& entry) {
        entry.node = node;
        entry.stamp = stamp;
      });
    }
    claim.set(id_of(node));
    return true;
  }

  [[nodiscard]] Node* checked_entry(std::size_t at, NodeId id) const {
    expect_equal("a field of an element", entries_.root->get(at, &Entry::stamp), id * kSpread);
    Node* node = entries_.root->get(at, &Entry::node);
    expect_node(node, id);
    return node;
  }

  void audit(Audit& audit) override {
    audit.reach_all(small_);
    for (std::size_t at = 0; at < entries_.cells.size(); ++at) {
      const NodeId id = entries_.cells[at].value();
      audit.reach(checked_entry(at, id), id);
    }
  }

  SharedArray<Member<Node>>& hub_;
  SharedArray<Member<Node>> small_{40};
  SharedArray<Entry> entries_{700};
};

const bool kHasElements = add_family<Elements>("elements", 110);

}  // namespace
}  // namespace tandem::stress
