// Branching histories against plain copies, while the finalizer thread hands back dead versions.

#include <array>
#include <cstdint>

#include "stress/harness/family.h"
#include "tandem/versioned_map.h"

namespace tandem::stress {
namespace {

class BranchingHistory {
 public:
  BranchingHistory() {
    kept_.fill({make_versioned_map<Word, Word>(), {}});
    for (std::size_t key = 0; key < kKeys; ++key) replace_key(key);
  }

  // Mostly it goes on from the version that it replaces. A value of 0 erases.
  void edit(Random& random) {
    Kept& target = random.among(kept_);
    const Kept& source = random.one_in(4) ? random.among(kept_) : target;
    const std::size_t key = random.below(kKeys);
    const Word value = random.one_in(4) ? 0 : random.next();
    target.map = source.map->with(keys_->get(key), value != 0 ? make<Word>(value) : nullptr);
    target.copy = source.copy;
    target.copy.at(key) = value;
    check(random.among(kept_), key);
  }

  void replace_key(std::size_t key) {
    keys_->set(key, make<Word>());
    for (Kept& version : kept_) version.copy.at(key) = 0;
  }

  void check_all() const {
    for (const Kept& version : kept_) {
      for (std::size_t key = 0; key < kKeys; ++key) check(version, key);
    }
  }

  // Once every dead handle has been finalized.
  void expect_few_versions() const {
    kept_[0].map->purge();
    expect(kept_[0].map->stats().versions < 2 * kept_.size(), "dead versions were not spliced out");
  }

  static constexpr std::size_t kKeys = 96;
  Cell cell;

 private:
  using Word = std::uint64_t;
  struct Kept {
    Root<VersionedMap<Word, Word>> map;
    std::array<Word, kKeys> copy;
  };

  void check(const Kept& version, std::size_t key) const {
    const Word* value = version.map->get(keys_->get(key));
    expect_equal("a value in a version", value != nullptr ? *value : 0, version.copy.at(key));
  }

  Root<Array<Member<Word>>> keys_ = make_array<Member<Word>>(kKeys);
  std::array<Kept, 6> kept_{};
};

class VersionedMaps final : public Family {
  bool step(Worker& worker) override {
    BranchingHistory& history = worker.random.among(histories_);
    const Cell::Claim claim(history.cell);
    if (!claim) return false;
    if (worker.random.one_in(16)) {
      history.replace_key(worker.random.below(BranchingHistory::kKeys));
    } else {
      history.edit(worker.random);
    }
    return true;
  }

  void audit(Audit& /*audit*/) override {
    for (const BranchingHistory& history : histories_) history.check_all();
  }

  void between_rounds(World& world) override {
    if (++rounds_ % 8 != 0) return;
    world.heap.collect();
    world.heap.drain_finalizers();
    const Scope scope;
    for (const BranchingHistory& history : histories_) history.expect_few_versions();
  }

  std::array<BranchingHistory, 4> histories_;
  std::size_t rounds_ = 0;
};

const bool kHasVersionedMaps = add_family<VersionedMaps>("versioned_maps", 4);

}  // namespace
}  // namespace tandem::stress
