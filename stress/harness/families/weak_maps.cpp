// Chains through WeakMaps: each link but the first is alive only as the value of the one before.

#include <array>
#include <cstdint>

#include "stress/harness/delays.h"
#include "stress/harness/family.h"
#include "tandem/weak_map.h"

namespace tandem::stress {
namespace {

struct ChainLink {
  void visit(Visitor& visitor) const { visitor(key); }

  std::uint64_t number;
  Member<ChainLink> key;  // of every other link: a value that refers to its key
};

class WeakChain {
 public:
  void grow() {
    ChainLink* last = walk(length_);
    ChainLink* link = make<ChainLink>(first_ + length_ + 1);
    if (link->number % 2 == 1) link->key = last;
    map_->set(last, link);
    ++length_;
  }

  // The new head may be one that the trace has reached only through the map, or not yet.
  void drop_front(std::size_t count) {
    ChainLink* link = walk(count);
    maybe_linger(1);
    link->key = nullptr;
    head_ = link;
    first_ += count;
    length_ -= count;
  }

  // The rest of the chain passes to a new key, and the old one dies.
  void replace_link_after(std::size_t count) {
    ChainLink* before = walk(count);
    const ChainLink* old = map_->get(before);
    if (old == nullptr) return;
    auto* twin = make<ChainLink>(old->number);
    if (ChainLink* after = map_->get(old)) {
      after->key = nullptr;
      map_->set(twin, after);
    }
    map_->set(before, twin);
  }

  void cut_after(std::size_t count) {
    expect(map_->erase(walk(count)) == (count < length_), "a WeakMap erased the wrong key");
    length_ = count;
  }

  void check() const {
    expect(!map_->contains(walk(length_)), "a WeakMap has a key that was never set");
    std::size_t listed = 0;
    map_->for_each([&](const ChainLink* key, const ChainLink* value) {
      expect_equal("a listed value of a WeakMap", value->number, key->number + 1);
      ++listed;
    });
    expect(listed >= length_, "a WeakMap did not list a living key");
  }

  void expect_only_living_keys() const {
    map_->purge();
    expect_equal("the size of a purged WeakMap", map_->size(), length_);
  }

  [[nodiscard]] std::size_t length() const { return length_; }

  Cell cell;

 private:
  [[nodiscard]] ChainLink* walk(std::size_t count) const {
    ChainLink* link = head_.get();
    for (std::size_t at = 1; at <= count; ++at) {
      link = map_->get(link);
      expect(link != nullptr, "a WeakMap lost the value of a living key");
      expect_equal("a value of a WeakMap", link->number, first_ + at);
    }
    return link;
  }

  Root<WeakMap<ChainLink, ChainLink>> map_ = make<WeakMap<ChainLink, ChainLink>>();
  Root<ChainLink> head_ = make<ChainLink>(0U);
  std::uint64_t first_ = 0;
  std::size_t length_ = 0;
};

class WeakMaps final : public Family {
  bool step(Worker& worker) override {
    WeakChain& chain = worker.random.among(chains_);
    const Cell::Claim claim(chain.cell);
    if (!claim) return false;
    const std::size_t count = worker.random.below(chain.length() + 1);
    if (worker.random.one_in(256)) {
      chain.check();
    } else if (worker.random.one_in(4)) {
      chain.replace_link_after(count);
    } else if (!worker.random.one_in(8)) {
      chain.grow();
    } else if (worker.random.one_in(4)) {
      chain.cut_after(count);
    } else {
      chain.drop_front(count);
    }
    return true;
  }

  void audit(Audit& /*audit*/) override {
    for (const WeakChain& chain : chains_) chain.check();
  }

  void between_rounds(World& world) override {
    if (++rounds_ % 8 != 0) return;
    world.heap.collect();
    const Scope scope;
    for (const WeakChain& chain : chains_) chain.expect_only_living_keys();
  }

  std::array<WeakChain, 8> chains_;
  std::size_t rounds_ = 0;
};

const bool kHasWeakMaps = add_family<WeakMaps>("weak_maps", 8);

}  // namespace
}  // namespace tandem::stress
