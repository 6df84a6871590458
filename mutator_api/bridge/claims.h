#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <ranges>

#include "collector/threads/doorbell.h"
#include "mutator_api/bridge/slices.h"

namespace tandem::detail::bridge {

// Where the destructors of Peers leave their Claims. They run in a Scope, so they take no lock.
struct Dropped {
  void push(Claim* claim);

  std::atomic<Claim*> newest{nullptr};
  Doorbell doorbell;  // of the Bridge's thread
};

// One count of a foreign object, owned for a Peer.
struct Claim {
  void* object = nullptr;  // null once the ending Bridge has released it
  Weak<Peer> peer;
  std::shared_ptr<Dropped> dropped;  // a Peer may outlive its Bridge
  Claim* next = nullptr;
};

// The weak table from foreign objects to their Peers. The foreign lock guards it.
class Claims {
 public:
  explicit Claims(Context& context) : context_(context) {}
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims();

  // Inside a Scope.
  Peer* peer(void* object);
  void* open(Peer& peer);

  // One for a live Peer at most, and others for dead ones.
  [[nodiscard]] auto of(void* object) const {
    const auto [first, last] = table_.equal_range(object);
    return std::ranges::subrange(first, last) | std::views::values;
  }

  [[nodiscard]] std::size_t count(void* object) const { return table_.count(object); }

  // The claimed object with the next higher address, or null.
  [[nodiscard]] void* after(void* object) const;

  // While it is set, each Peer that is opened is rooted in `opened`.
  void record_openings(std::map<void*, Root<Peer>>* opened) { opened_ = opened; }

  // These take the lock.
  void release_dropped();
  void release_all();

  [[nodiscard]] Doorbell& doorbell() { return dropped_->doorbell; }

 private:
  Context& context_;
  std::multimap<void*, Claim*> table_;  // a tree, so that no insertion rehashes under the lock
  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
  std::map<void*, Root<Peer>>* opened_ = nullptr;
};

}  // namespace tandem::detail::bridge
