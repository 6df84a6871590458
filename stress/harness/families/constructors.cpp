// Constructors that publish `this` and then take their time, or throw.

#include <atomic>
#include <cstdint>
#include <vector>

#include "stress/harness/delays.h"
#include "stress/harness/family.h"
#include "stress/harness/hook.h"

namespace tandem::stress {
namespace {

struct Refusal {};

struct Slow {
  Slow(Root<Slow>& root, bool throws) {
    root = this;
    maybe_linger(100);
    if (throws) throw Refusal();
    is_built.store(true, std::memory_order_relaxed);
  }

  // Relaxed: a grace period must have ordered the constructor before the marker.
  void visit(Visitor& /*visitor*/) const {
    expect(is_verifying() || is_built.load(std::memory_order_relaxed),
           "the marker visited an object that is not fully built");
  }

  std::atomic<bool> is_built{false};
};

class Constructors final : public Family {
 public:
  explicit Constructors(World& world) : own_(world.settings.most_threads) {}

 private:
  bool step(Worker& worker) override {
    Root<Slow>& own = own_[worker.index];
    if (worker.random.one_in(32)) {
      expect_throw<Refusal>("a constructor's exception was lost", [&] { make<Slow>(own, true); });
    } else {
      const Slow* made = make<Slow>(own, false);
      expect(own == made, "an object moved while it was being built");
    }
    return true;
  }

  std::vector<Root<Slow>> own_;
};

const bool kHasConstructors = add_family<Constructors>("constructors", 10);

}  // namespace
}  // namespace tandem::stress
