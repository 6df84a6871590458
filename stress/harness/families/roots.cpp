// Roots: shared ones, used as atomics, and each Worker's own, copied and moved outside any Scope.

#include <array>
#include <utility>
#include <vector>

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Roots final : public Family {
 public:
  explicit Roots(World& world) : own_(world.settings.most_threads) {}

 private:
  struct Shared {
    Root<Node> root;
    Cell cell;
  };
  struct Own {
    Root<Node> root;
    NodeId id = 0;
  };

  bool step(Worker& worker) override {
    Shared& shared = worker.random.among(shared_);
    if (!worker.random.one_in(4)) return use_reference(worker, shared.root, shared.cell);

    Own& own = worker.random.among(own_[worker.index]);
    expect_node(own.root.get(), own.id);
    if (worker.random.one_in(4)) {
      worker.drop_hand();
      const Unscoped unscoped;
      pass_around(worker, own, shared);
    } else if (worker.random.one_in(2)) {
      pass_around(worker, own, shared);
    } else {
      Node* node = worker.pick_or_null();
      worker.hold(own.root.get());
      own = {node, id_of(node)};
    }
    return true;
  }

  // It needs no Scope.
  void pass_around(Worker& worker, Own& own, Shared& shared) {
    Own& other = worker.random.among(own_[worker.index]);
    Cell::Claim claim(shared.cell);
    if (!claim) return;
    switch (worker.random.below(6)) {
      case 0: own = other; break;
      case 1: std::swap(own, other); break;
      case 2: own = {shared.root, claim.value()}; break;
      case 3:
        shared.root = own.root;
        claim.set(own.id);
        break;
      case 4:
        shared.root = std::exchange(own.root, nullptr);
        claim.set(std::exchange(own.id, 0));
        break;
      default: shared.root.reset(); claim.set(0);
    }
    expect(static_cast<bool>(own.root) == (own.id != 0), "a Root is wrong about being null");
  }

  void audit(Audit& audit) override {
    for (const Shared& shared : shared_) audit.reach(shared.root.get(), shared.cell.value());
    for (const auto& roots : own_) {
      for (const Own& own : roots) audit.reach(own.root.get(), own.id);
    }
  }

  std::array<Shared, 32> shared_;
  std::vector<std::array<Own, 4>> own_;
};

const bool kHasRoots = add_family<Roots>("roots", 80);

}  // namespace
}  // namespace tandem::stress
