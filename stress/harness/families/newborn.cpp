// A node that one thread has just made receives another thread's new node. The two Scopes may be in
// different phases of a cycle, and the marker never scans an object that was born live.

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Newborn final : public Family {
  bool step(Worker& worker) override {
    Node* node = worker.make();
    if (node == nullptr) return false;
    if (worker.random.one_in(2))
      return worker.publish(node) && store_reference(latest_, cell_, node);
    Node* parent = load_reference(latest_, cell_);
    if (parent == nullptr) return false;
    return store_reference(parent->edges[1], worker.world.record_of(*parent).edges[1], node);
  }

  void audit(Audit& audit) override { audit.reach(latest_.get(), cell_.value()); }

  Root<Node> latest_;
  Cell cell_;
};

const bool kHasNewborn = add_family<Newborn>("newborn", 20);

}  // namespace
}  // namespace tandem::stress
