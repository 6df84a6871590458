#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "stress/harness/world.h"

namespace tandem::stress {

// One random mutator, for one round. Its hand is the plain pointers that it has in this Scope.
class Worker {
 public:
  Worker(World& shared, const RoundSettings& settings, std::size_t number, std::uint64_t seed)
      : world(shared), round(settings), index(number), random(seed) {}

  // A checked node from the hand, or else from the graph. Null if none is to be had.
  Node* pick();
  Node* pick_or_null() { return random.one_in(4) ? nullptr : pick(); }

  // Checks `node`, and puts it in the hand. Null is ignored.
  void hold(Node* node);
  void check_hand() const;
  // For whatever ends plain pointers.
  void drop_hand() { hand_ = {}; }

  // A new T, derived from Node, with its Record. Null if the round has used up the Records.
  template <class T = Node, class... Args>
  T* make(Args&&... args) {
    const Identity identity = new_identity();
    if (identity.id == 0) return nullptr;
    T* node = tandem::make<T>(identity, std::forward<Args>(args)...);
    Record& record = world.shadow[identity.id];
    record.check_contents = [](const Node& base) { static_cast<const T&>(base).check_contents(); };
    if constexpr (!std::is_trivially_destructible_v<T>) {
      // Relaxed: the destructor cannot run before this Scope has ended.
      record.destructor.store(Record::Destructor::pending, std::memory_order_relaxed);
    }
    return node;
  }

  // Links `node` into the graph, somewhere, and holds it. Returns false if it did not.
  bool publish(Node* node);

  // With a frozen thread a cycle cannot end, and need not. Frequent full cycles would leave the
  // pacer no time to start a young one.
  [[nodiscard]] bool may_wait_for_cycles() const {
    return !round.freeze && (round.varies_mix || world.settings.plan != Plan::generational);
  }

  World& world;
  const RoundSettings& round;
  const std::size_t index;
  Random random;
  Scope* scope = nullptr;  // the thread's only one

 private:
  Identity new_identity();

  std::array<Node*, 8> hand_{};
  std::span<const NodeId> ids_;
};

}  // namespace tandem::stress
