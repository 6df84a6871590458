// A graph that other threads keep changing is frozen, thawed and traversed.

#include <atomic>
#include <cstdint>
#include <sstream>

#include "stress/harness/family.h"
#include "tandem/freeze.h"
#include "tandem/reachable.h"

namespace tandem::stress::frozen_family {

// Each field that never changes follows from the serial number. kFields decides the format.
template <bool HasFields>
struct Crystal {
  void visit(Visitor& visitor) const { visitor(self, leaf, bytes); }

  std::uint64_t serial;
  std::atomic<std::uint64_t> halves{0};  // always equal
  TaggedMember<Crystal> self;
  Member<Crystal> leaf;  // one whose own is null, so that the graph stays small
  Member<Array<std::uint8_t>> bytes;
};

}  // namespace tandem::stress::frozen_family

template <>
struct tandem::freezable<tandem::stress::frozen_family::Crystal<false>> {
  static constexpr const char* kName = "Crystal";
  using RefersTo = Types<Array<std::uint8_t>>;
};

template <>
struct tandem::freezable<tandem::stress::frozen_family::Crystal<true>> {
  using T = stress::frozen_family::Crystal<true>;
  static constexpr const char* kName = "Crystal";
  static constexpr auto kFields =
      std::tuple{field("serial", &T::serial), field("halves", &T::halves), field("self", &T::self),
                 field("leaf", &T::leaf), field("bytes", &T::bytes)};
};

namespace tandem::stress::frozen_family {
namespace {

template <class Crystal>
class Frozen final : public Family {
  using Crystals = Array<Member<Crystal>>;

  // A large array, of which few elements are used.
  static constexpr std::size_t kUsed = 24;
  static constexpr std::size_t kStride = 25;

  static std::size_t length_for(std::uint64_t serial) { return serial % 16 == 0 ? 4100 : 3; }

  static Crystal* make_crystal(Worker& worker) {
    const std::uint64_t serial = worker.random.next();
    auto* crystal = make<Crystal>(serial);
    crystal->self = Tagged<Crystal>(crystal, serial % 4);
    crystal->bytes = make_array<std::uint8_t>(length_for(serial));
    crystal->bytes->set(length_for(serial) - 1, static_cast<std::uint8_t>(serial));
    return crystal;
  }

  static void check_crystal(Crystal& crystal) {
    const std::uint64_t serial = crystal.serial;
    const std::uint64_t halves = crystal.halves;
    expect_equal("the halves of a frozen word", halves >> 32, halves & UINT32_MAX);
    expect(crystal.self.load() == Tagged<Crystal>(&crystal, serial % 4),
           "a frozen cycle is broken");
    expect_equal("the length of a frozen array", crystal.bytes->size(), length_for(serial));
    expect_equal("a frozen element", crystal.bytes->get(length_for(serial) - 1), serial & 0xff);
  }

  // It calls safepoint().
  static void check_graph(Crystals* graph) {
    std::size_t crystals = 0;
    std::size_t arrays = 0;
    for (const Reached object : reachable(graph)) {
      if (auto* crystal = object.template as<Crystal>()) check_crystal(*crystal);
      ++(object.is_array() ? arrays : crystals);
      safepoint();
    }
    expect_equal("the arrays of a frozen graph", arrays, crystals + 1);
  }

  bool step(Worker& worker) override {
    // Both calls may wait for memory, and none is freed while the harness has stopped a thread.
    if (!worker.round.freeze && worker.random.one_in(16)) return freeze_and_thaw(worker);
    const std::size_t at = kStride * worker.random.below(kUsed);
    Crystal* crystal = shared_->get(at);
    if (crystal == nullptr || worker.random.one_in(4)) {
      shared_->set(at, make_crystal(worker));
    } else {
      crystal->halves += (std::uint64_t{1} << 32) + 1;
      crystal->leaf = make_crystal(worker);
    }
    return true;
  }

  bool freeze_and_thaw(Worker& worker) {
    worker.drop_hand();
    Root<Crystals> copy;
    {
      const Unscoped unscoped;
      std::stringstream first;
      freeze(first, shared_);
      copy = thaw<Crystals>(first);
      std::stringstream second;
      freeze(second, copy);
      expect(first.view() == second.view(), "a thawed graph freezes to other bytes");
    }
    check_graph(copy.get());
    return true;
  }

  Root<Crystals> shared_ = make_array<Member<Crystal>>(kUsed * kStride);
};

const bool kHasFrozen = add_family<Frozen<Crystal<false>>>("frozen", 4);
const bool kHasFrozenFields = add_family<Frozen<Crystal<true>>>("frozen_fields", 4);

}  // namespace
}  // namespace tandem::stress::frozen_family
