// Nodes with destructors, which must run once, after the node is unreachable, on intact Members.

#include "stress/harness/family.h"
#include "stress/harness/mortal.h"

namespace tandem::stress {
namespace {

class Destructors final : public Family {
  bool step(Worker& worker) override {
    Shadow& shadow = worker.world.shadow;
    // A region does not move while an object in it is dying, so in most rounds none is.
    Node* node = rounds_ % 8 == 1 && worker.random.one_in(2)
                     ? static_cast<Node*>(worker.make<Mortal<true>>(shadow))
                     : worker.make<Mortal<false>>(shadow);
    // One that is never published must outlast the rewind.
    return node != nullptr && (worker.random.one_in(4) || worker.publish(node));
  }

  void between_rounds(World& /*world*/) override { ++rounds_; }

  std::size_t rounds_ = 0;
};

const bool kHasDestructors = add_family<Destructors>("destructors", 8);

}  // namespace
}  // namespace tandem::stress
