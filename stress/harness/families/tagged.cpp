// TaggedMembers: pointers with marks, and integers.

#include <cstdint>

#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

class TaggedMembers final : public Family {
  bool step(Worker& worker) override {
    Node* node = worker.pick();
    if (node == nullptr) return false;
    const Tagged<Node> value = some_value(worker);
    Tagged<Node> old = some_value(worker);
    Cell::Claim claim(worker.world.record_of(*node).tagged);
    if (!claim) return false;

    switch (worker.random.below(3)) {
      case 0:
        old = node->tagged.load();
        node->tagged = value;
        break;
      case 1: old = node->tagged.exchange(value); break;
      default:
        expect(
            node->tagged.compare_exchange(old, value) || node->tagged.compare_exchange(old, value),
            "a TaggedMember refused the value that it had just returned");
    }
    expect_equal("a TaggedMember", value_of(old), claim.value());
    claim.set(value_of(value));
    worker.hold(old.pointer());
    return true;
  }

  static Tagged<Node> some_value(Worker& worker) {
    if (worker.random.one_in(3)) {
      return Tagged<Node>::from_integer(
          static_cast<std::int32_t>(worker.random.next32() | TaggedValue::kInteger));
    }
    return {worker.pick_or_null(), worker.random.next32() % 4};
  }
};

const bool kHasTagged = add_family<TaggedMembers>("tagged", 50);

}  // namespace
}  // namespace tandem::stress
