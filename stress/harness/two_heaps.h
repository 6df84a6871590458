#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "collector/testing/toy_heap.h"
#include "stress/harness/random.h"
#include "tandem/tandem.h"

namespace tandem::stress {

// A random graph whose objects lie in the Heap and in a ToyHeap, with a plain copy for an oracle.
// The toy heap's lock guards it.
class TwoHeaps {
 public:
  using Expect = void (*)(bool holds, const char* otherwise);

  TwoHeaps(Heap& heap, const BridgeOptions& options, Expect expect)
      : bridge(std::in_place, heap, toys, options), expect_(expect) {}
  ~TwoHeaps() {
    {
      const ForeignLock lock(toys);
      is_ending_ = true;
    }
    bridge.reset();
    expect_(toys.faults == 0, "the foreign heap was used without its lock, or after a free");
  }

  // Under the lock, outside any Scope. Walks from two roots, and changes one reference.
  void mutate(Random& random) {
    Hand from = walk(random, random.below(6));
    const std::size_t slot = random.below(kSlots);
    if (from.id == 0 || random.one_in(64)) {
      roots_[random.below(roots_.size())] = random.one_in(2) ? create(random) : walk(random, 3);
    } else if (random.one_in(8)) {
      store(from, slot, Hand());
    } else if (random.one_in(2)) {
      store(from, slot, walk(random, random.below(4)));
    } else {  // a ring, in which an edge may be doubled
      const Hand fresh = create(random);
      store(fresh, 0, from);
      store(fresh, 1, random.one_in(2) ? copy(from) : load(from, slot));
      store(from, slot, fresh);
    }
  }

  // Without the lock, while nothing mutates. Returns how many objects died.
  std::size_t compare_with_oracle() {
    for (std::size_t before = 0, after = 1; before != after;) {
      before = after;
      bridge->collect();
      const ForeignLock lock(toys);
      toys.collect_own_cycles();  // the Bridge rightly takes their counts for holds
      after = 2 + toys.live.size() + callbacks_ * 1'000'000;
    }
    const ForeignLock lock(toys);
    std::map<std::size_t, Record> reached;
    std::vector<std::size_t> pending;
    pending.reserve(roots_.size());
    for (const Hand& root : roots_) pending.push_back(root.id);
    for (std::size_t next = 0; next < pending.size(); ++next) {
      auto found = records_.extract(pending[next]);
      if (!found) continue;
      expect_(!*found.mapped().is_dead, "an object died that a root reaches");
      pending.insert(pending.end(), found.mapped().edges.begin(), found.mapped().edges.end());
      reached.insert(std::move(found));
    }
    for (const auto& [id, record] : records_) expect_(*record.is_dead, "unreachable, yet alive");
    return std::exchange(records_, std::move(reached)).size();
  }

  test::ToyHeap toys;
  std::optional<Bridge> bridge;

 private:
  static constexpr std::size_t kSlots = 3;
  using Toy = test::Toy;
  using Flag = std::shared_ptr<std::atomic<bool>>;

  struct Record {
    std::array<std::size_t, kSlots> edges{};  // 0 for none
    Flag is_dead = std::make_shared<std::atomic<bool>>(false);
  };

  struct Item {
    Item(std::size_t number, Flag flag) : id(number), is_dead(std::move(flag)) {}
    ~Item() { *is_dead = true; }
    void visit(Visitor& visitor) const { visitor(items, peers); }

    std::size_t id;
    Flag is_dead;
    std::array<Member<Item>, kSlots> items;
    std::array<Member<Peer>, kSlots> peers;
  };

  struct Release {
    void operator()(Toy* toy) const {
      const ForeignLock lock(*toys);
      toys->release(toy);
    }
    test::ToyHeap* toys;
  };
  using Counted = std::unique_ptr<Toy, Release>;

  // Holds an object of either heap, or nothing.
  struct Hand {
    Hand() : id(0) {}
    std::size_t id;
    Root<Item> item;
    Counted toy;
  };

  Counted adopt(void* toy) { return {test::ToyHeap::toy(toy), Release{&toys}}; }
  Counted share(Toy* toy) {
    if (toy != nullptr) toys.retain(toy);
    return adopt(toy);
  }

  Hand copy(const Hand& other) {
    Hand hand;
    hand.id = other.id;
    hand.item = other.item;
    hand.toy = share(other.toy.get());
    return hand;
  }

  Hand create(Random& random) {
    Hand hand;
    hand.id = ++last_id_;
    const Record record;
    if (random.one_in(2)) {
      const Scope scope(no_wait);
      hand.item = make<Item>(hand.id, record.is_dead);
    } else {
      hand.toy = adopt(toys.make(hand.id));
      for (std::size_t slot = 0; slot < kSlots; ++slot) hand.toy->items.push_back(toys.make());
      hand.toy->on_free = [this, is_dead = record.is_dead, calls_back = random.one_in(16)] {
        *is_dead = true;
        if (calls_back && !is_ending_) call_back();
      };
    }
    records_[hand.id] = record;
    return hand;
  }

  // A foreign finalizer, which makes a new cycle in the middle of a release.
  void call_back() noexcept {
    ++callbacks_;
    const Counted stub = adopt(toys.make());
    try {
      const Scope scope(no_wait);
      const Record record;
      Item* item = make<Item>(++last_id_, record.is_dead);
      records_[item->id] = record;
      item->peers[0] = bridge->peer(stub.get());
      stub->stub.emplace(item);
    } catch (const std::bad_alloc&) {
      expect_(!stub->stub, "a Stub was left half made");
    }
  }

  Hand walk(Random& random, std::size_t steps) {
    Hand hand = copy(random.among(roots_));
    for (; steps > 0 && hand.id != 0; --steps) {
      Hand next = load(hand, random.below(kSlots));
      if (next.id != 0) hand = std::move(next);
    }
    return hand;
  }

  Hand load(const Hand& from, std::size_t slot) {
    Hand hand;
    const Scope scope(no_wait);
    Item* item = nullptr;
    if (from.item) {
      item = from.item->items[slot].get();
    } else if (const Toy* target = from.toy->items[slot]; target->stub) {
      item = target->stub->get<Item>();
    }
    hand.item = item;
    if (item == nullptr && from.item) hand.toy = adopt(bridge->open(from.item->peers[slot].get()));
    if (from.toy && from.toy->items[slot]->id != 0) hand.toy = share(from.toy->items[slot]);
    hand.id = item != nullptr ? item->id : hand.toy ? hand.toy->id : 0;
    expect_(hand.id == records_.at(from.id).edges[slot], "a reference across the heaps was lost");
    return hand;
  }

  // It changes nothing if it throws.
  void store(const Hand& from, std::size_t slot, const Hand& to) {
    if (from.item) {
      const Scope scope(no_wait);
      from.item->peers[slot] = bridge->peer(to.toy.get());
      from.item->items[slot] = to.item.get();
      records_.at(from.id).edges[slot] = to.id;
      return;
    }
    Counted target = to.toy ? share(to.toy.get()) : adopt(toys.make());
    if (to.item) {
      const Scope scope(no_wait);
      target->stub.emplace(to.item.get());
    }
    records_.at(from.id).edges[slot] = to.id;
    toys.release(std::exchange(from.toy->items[slot], target.release()));
  }

  Expect expect_;
  std::map<std::size_t, Record> records_;
  std::size_t last_id_ = 0;
  std::size_t callbacks_ = 0;
  bool is_ending_ = false;
  std::array<Hand, 24> roots_;
};

}  // namespace tandem::stress
