// What a thread does outside its Scope: waits for a cycle, or for a thread that comes and goes.

#include <cstdint>
#include <thread>

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Waits final : public Family {
  bool step(Worker& worker) override {
    const std::size_t choice = worker.random.below(128);
    if (choice > 8 || (choice == 0 && !worker.may_wait_for_cycles())) return false;
    const Local<Node> kept = worker.pick();
    const NodeId id = id_of(kept.get());
    Root<Node> handed = kept.get();
    worker.drop_hand();
    {
      const Unscoped unscoped;
      if (choice == 0) {
        wait_for_cycle(worker);
      } else {
        std::thread([&] { visit_briefly(worker, handed, id); }).join();
      }
    }
    expect_node(kept.get(), id);
    worker.publish(handed.get());
    return true;
  }

  static void wait_for_cycle(Worker& worker) {
    Heap& heap = worker.world.heap;
    const std::uint64_t cycles = heap.stats().cycles;
    if (worker.random.one_in(2)) {
      heap.compact();
    } else {
      heap.collect();
    }
    expect(heap.stats().cycles > cycles, "collect() or compact() returned without a cycle");
    if (worker.random.one_in(2)) heap.drain_finalizers();
  }

  // The thread exits with a buffer, and perhaps with entries in its stream.
  static void visit_briefly(Worker& worker, Root<Node>& handed, NodeId id) {
    const Scope scope;
    expect_node(handed.get(), id);
    try {
      worker.publish(handed.get());
      handed = worker.make();
    } catch (const std::bad_alloc&) {
      expect_node(handed.get(), id);
    }
    worker.drop_hand();
  }
};

const bool kHasWaits = add_family<Waits>("waits", 1);

}  // namespace
}  // namespace tandem::stress
