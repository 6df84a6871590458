// Nodes with destructors, which must run once, after the node is unreachable, on intact Members.

#include <memory>
#include <type_traits>

#include "stress/harness/family.h"
#include "stress/harness/references.h"

namespace tandem::stress {
namespace {

template <bool IsMovable>
struct Mortal : Node {
  Mortal(Identity who, Shadow& shadow)
      : Node(who), record(shadow[who.id]), outside(std::make_unique<std::uint64_t>(seal)) {}
  Mortal(const Mortal&) = delete;
  Mortal& operator=(const Mortal&) = delete;

  ~Mortal() {
    id_of(this);
    check_contents();
    expect_equal("the serial number of a dying node", identity.serial, record.serial);
    expect_equal("a plain field of a dying node", plain, record.plain.value());
    for (std::size_t edge = 0; edge < kEdges; ++edge) {
      expect_node(edges[edge].get(), record.edges[edge].value());
    }
    // Release hands the Record back to the shadow.
    expect(record.destructor.exchange(Record::Destructor::done, std::memory_order_release) ==
               Record::Destructor::pending,
           "a destructor ran twice");
  }

  void check_contents() const { expect_equal("what a node owns outside the heap", *outside, seal); }

  Record& record;
  std::unique_ptr<std::uint64_t> outside;
};

}  // namespace
}  // namespace tandem::stress

template <>
struct tandem::is_movable<tandem::stress::Mortal<true>> : std::true_type {};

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
