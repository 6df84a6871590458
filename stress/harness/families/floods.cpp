// More stores of a young node in old slots than a slot log holds. The entries of the stores that
// follow are lost, and their nodes must not be.

#include <cstddef>

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

class Floods final : public Family {
  // A log is a 256th of the cap.
  static constexpr std::size_t kStores = kHeapBytes / 256 / sizeof(void*);

  bool step(Worker& worker) override {
    const std::size_t at = worker.random.below(old_.cells.size());
    // An overflow closes the nursery, so most rounds must go without one.
    const bool floods = worker.world.settings.plan == Plan::generational &&
                        worker.round.varies_mix && rounds_ % 4 < 2 && worker.random.one_in(32);
    if (floods && !flood(worker.make(), (at + 1) % old_.cells.size())) return false;
    return store_reference(ElementOf{*old_.root, at}, old_.cells[at], worker.make());
  }

  bool flood(Node* node, std::size_t at) {
    Cell::Claim claim(old_.cells[at]);
    if (!claim) return false;
    const auto view = old_.root->write(at, 1);
    for (std::size_t stores = 0; stores < kStores; ++stores) view[0] = node;
    claim.set(id_of(node));
    return true;
  }

  void audit(Audit& audit) override { audit.reach_all(old_); }
  void between_rounds(World& /*world*/) override { ++rounds_; }

  SharedArray<Member<Node>> old_{600};  // large, and so old from birth
  std::size_t rounds_ = 0;
};

const bool kHasFloods = add_family<Floods>("floods", 2);

}  // namespace
}  // namespace tandem::stress
