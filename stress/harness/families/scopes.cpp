// All that ends, nests or suspends a Scope, with Locals that must live through it.

#include <optional>
#include <stdexcept>

#include "stress/harness/crew.h"
#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Scopes final : public Family {
  bool step(Worker& worker) override {
    if (worker.random.one_in(4)) return nest(worker);

    // One Local has the only reference to a new node; the other ends before a newer one.
    std::optional<Local<Node>> older(worker.pick());
    Local<Node> fresh = worker.make();
    const NodeId older_id = id_of(older->get());
    const NodeId fresh_id = id_of(fresh.get());
    for (std::size_t times = worker.random.magnitude(2); times != 0; --times) {
      worker.drop_hand();
      end_plain_pointers(worker);
      expect_node(older->get(), older_id);
      expect_node(fresh.get(), fresh_id);
    }
    worker.publish(fresh.get());
    fresh = *older;
    older.reset();
    expect_node(fresh.get(), older_id);
    worker.hold(fresh.get());
    return true;
  }

  static void end_plain_pointers(Worker& worker) {
    switch (worker.random.below(3)) {
      case 0: safepoint(); break;
      case 1: worker.scope->renew(); break;
      default:
        const Unscoped unscoped;
        if (worker.round.delays && worker.random.one_in(16)) nap();
    }
  }

  static bool nest(Worker& worker) {
    {
      Scope inner = worker.random.one_in(2) ? Scope(no_wait) : Scope();
      worker.hold(worker.make());
      safepoint();
      if (worker.random.one_in(64)) {
        expect_throw<std::logic_error>("a nested Scope was renewed", [&] { inner.renew(); });
      }
    }
    worker.check_hand();
    return true;
  }
};

const bool kHasScopes = add_family<Scopes>("scopes", 12);

}  // namespace
}  // namespace tandem::stress
