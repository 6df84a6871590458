// Each Worker has a Vector and a HashMap of its own, and some of the keys of one ConcurrentMap,
// whose leaves it shares with the others. Standard containers say what they should hold.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stress/harness/family.h"
#include "tandem/concurrent_map.h"
#include "tandem/hash_map.h"
#include "tandem/vector.h"

namespace tandem::stress {
namespace {

// A number, which its trailing words repeat.
struct Parcel {
  using trailing_type = std::uint64_t;
  explicit Parcel(std::uint64_t its_number) : number(its_number) {
    std::ranges::fill(trailing(this), scramble(number));
  }
  std::uint64_t number;
};

Parcel* make_parcel(Random& random) {
  const std::uint64_t number = 1 + std::uint64_t{random.next32()};
  return make_with_trailing<Parcel>(1 + (number % 4), number);
}

// 0 for null.
std::uint64_t number_in(const Parcel* parcel) {
  if (parcel == nullptr) return 0;
  expect_equal("the length of a parcel", trailing(parcel).size(), 1 + (parcel->number % 4));
  expect_equal("the end of a parcel", trailing(parcel).back(), scramble(parcel->number));
  return parcel->number;
}

class Containers final : public Family {
 public:
  explicit Containers(World& world) : owners_(world.settings.most_threads) {}

 private:
  struct Own {
    void visit(Visitor& visitor) const { visitor(vector, map); }
    Vector<Member<Parcel>> vector;
    HashMap<std::size_t, Member<Parcel>> map;
  };
  // The models have 0 for an absent key.
  struct Owner {
    Root<Own> own = make<Own>();
    std::vector<std::uint64_t> vector;
    std::unordered_map<std::size_t, std::uint64_t> map;
    std::unordered_map<std::string, std::uint64_t> shared;
  };
  using Shared = ConcurrentMap<Member<String>, Member<Parcel>>;

  // The first Worker's containers grow past one piece. The rest stay small, to leave room.
  static std::size_t most_for(std::size_t worker) { return worker == 0 ? 1400 : 16; }
  static std::string shared_key(Random& random, std::size_t worker) {
    return std::to_string(worker) + ':' + std::to_string(random.below(most_for(worker) / 4));
  }

  // A model changes last, so that std::bad_alloc must leave its container as it was.
  bool step(Worker& worker) override {
    Owner& owner = owners_[worker.index];
    Parcel* parcel = make_parcel(worker.random);
    switch (worker.random.below(4)) {
      case 0: change_vector(worker, owner, parcel); break;
      case 1: change_map(worker, owner, parcel); break;
      default: change_shared(worker, owner, parcel);
    }
    return true;
  }

  static void change_vector(Worker& worker, Owner& owner, Parcel* parcel) {
    Vector<Member<Parcel>>& vector = owner.own->vector;
    const std::size_t index = worker.random.below(most_for(worker.index));
    if (index >= vector.size()) {
      vector.push_back(parcel);
      owner.vector.push_back(parcel->number);
      return;
    }
    expect_equal("an element of a Vector", number_in(vector[index].get()), owner.vector[index]);
    vector[index] = vector.back();
    vector.pop_back();
    owner.vector[index] = owner.vector.back();
    owner.vector.pop_back();
  }

  static void change_map(Worker& worker, Owner& owner, Parcel* parcel) {
    const std::size_t key = worker.random.below(most_for(worker.index));
    Own& own = *owner.own;
    const auto found = own.map.find(key);
    expect_equal("a value of a HashMap",
                 found == own.map.end() ? 0 : number_in(found->second.get()), owner.map[key]);
    if (worker.random.one_in(3)) {
      own.map.erase(key);
      owner.map[key] = 0;
    } else {
      own.map[key] = parcel;
      owner.map[key] = parcel->number;
    }
  }

  void change_shared(Worker& worker, Owner& owner, Parcel* parcel) {
    number_in(shared_->get(shared_key(worker.random, 0)).value_or(nullptr));
    const std::string key = shared_key(worker.random, worker.index);
    Parcel* old = shared_->get(key).value_or(nullptr);
    expect_equal("a value of a ConcurrentMap", number_in(old), owner.shared[key]);
    if (old == nullptr) {
      expect(shared_->insert(key, parcel), "a ConcurrentMap refused an absent key");
    } else if (worker.random.one_in(2)) {
      expect(shared_->replace(key, old, parcel), "a ConcurrentMap refused a replacement");
    } else {
      expect(shared_->erase(key, old), "a ConcurrentMap refused an erasure");
      parcel = nullptr;
    }
    owner.shared[key] = number_in(parcel);
  }

  void audit(Audit& /*audit*/) override {
    const auto is_present = [](const auto& entry) { return entry.second != 0; };
    const auto number = [](const Member<Parcel>& parcel) { return number_in(parcel.get()); };
    std::ptrdiff_t shared = 0;
    for (Owner& owner : owners_) {
      const Own& own = *owner.own;
      expect(std::ranges::equal(own.vector, owner.vector, {}, number), "a Vector has changed");
      expect(std::ssize(own.map) == std::ranges::count_if(owner.map, is_present),
             "a HashMap has the wrong size");
      for (const auto& [key, parcel] : own.map) {
        expect_equal("an entry of a HashMap", number(parcel), owner.map[key]);
      }
      shared += std::ranges::count_if(owner.shared, is_present);
    }
    expect(std::ssize(*shared_) == shared && std::distance(shared_->begin(), {}) == shared,
           "a ConcurrentMap has the wrong size");
    for (const auto& [name, parcel] : *shared_) {
      const std::string key(*name);
      expect_equal("an entry of a ConcurrentMap", number(parcel),
                   owners_.at(std::stoul(key)).shared[key]);
    }
  }

  std::vector<Owner> owners_;
  Root<Shared> shared_ = make<Shared>();
};

const bool kHasContainers = add_family<Containers>("containers", 40);

}  // namespace
}  // namespace tandem::stress
