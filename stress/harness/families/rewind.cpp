// Lists that die with their Scope, unless one node escapes and takes its tail along.

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Rewind final : public Family {
  bool step(Worker& worker) override {
    Node* head = worker.pick_or_null();
    Node* escapee = nullptr;
    for (std::size_t length = worker.random.magnitude(4); length != 0; --length) {
      Node* node = worker.make();
      if (node == nullptr) return false;
      store_reference(node->edges[1], worker.world.record_of(*node).edges[1], head);
      head = node;
      if (worker.random.one_in(16)) escapee = node;
    }
    worker.publish(escapee);
    load_reference(head->edges[1], worker.world.record_of(*head).edges[1]);
    if (worker.random.one_in(2)) {
      worker.drop_hand();
      worker.scope->renew();
    }
    return true;
  }
};

const bool kHasRewind = add_family<Rewind>("rewind", 10);

}  // namespace
}  // namespace tandem::stress
