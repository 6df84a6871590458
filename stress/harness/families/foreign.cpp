// A graph that runs through a reference-counted heap, while a Bridge collects its cycles.

#include <atomic>
#include <memory>
#include <mutex>

#include "stress/harness/family.h"
#include "stress/harness/two_heaps.h"

namespace tandem::stress {
namespace {

class Foreign final : public Family {
 public:
  explicit Foreign(World& world)
      : graph_(world.heap, {.background = false, .slice_steps = 64, .pause = {}},
               [](bool holds, const char* otherwise) { expect(holds, otherwise); }) {}

 private:
  bool step(Worker& worker) override {
    worker.drop_hand();
    const Unscoped unscoped;
    // A round waits for the lock and for a cycle, and a frozen thread may hold up either.
    if (worker.may_wait_for_cycles() && worker.random.one_in(128)) {
      const std::unique_lock only_one(collecting_, std::try_to_lock);
      if (only_one) graph_.bridge->collect();
      return only_one.owns_lock();
    }
    if (!graph_.toys.try_lock()) return false;
    const std::lock_guard lock(graph_.toys, std::adopt_lock);
    graph_.mutate(worker.random);
    return true;
  }

  void between_rounds(World& /*world*/) override {
    if (++rounds_ % 4 == 0) graph_.compare_with_oracle();
  }

  TwoHeaps graph_;
  std::mutex collecting_;
  std::size_t rounds_ = 0;
};

const bool kHasForeign = add_family<Foreign>("foreign", 2);

}  // namespace
}  // namespace tandem::stress
