#pragma once

// A breadth-first walk of the live objects, beside running mutators and between cycles. The census
// and the search for a path are built on it.

#include <cstddef>
#include <cstdint>
#include <functional>

#include "collector/runtime/runtime.h"

namespace tandem::detail {

// A reference that a walk has followed.
struct WalkEdge {
  const Object* holder;  // null if the slot is the handle of a Root or a Pin
  const Slot* slot;
  const Object* object;  // its constructor may be running, so only its header is sound
};

// What a walk is for.
class WalkGoal {
 public:
  // The walk keeps one for each object, and gives it no meaning but this.
  using Label = std::uint16_t;
  static constexpr Label kUnreached = 0;

  // Returns the new label of the edge's object, which is scanned whenever that changes. So a label
  // must come to rest. A handle's label is kUnreached.
  virtual Label follow(const WalkEdge& edge, Label of_holder, Label of_object) = 0;

  [[nodiscard]] virtual bool is_met() const { return false; }

 protected:
  ~WalkGoal() = default;
};

// One attempt at a walk, for an errand between cycles.
struct Walk {
  // Follows the references that keep objects alive, nearest first.
  void run(WalkGoal& goal) const;

  Runtime& runtime;
  bool gives_way;
};

// For a thread outside a Scope, which `operation` names in errors. Runs `errand` between cycles.
// If memory runs short, its walk gives way to a cycle, and it runs once more, to the end.
void run_walk(const char* operation, const std::function<void(const Walk&)>& errand);

}  // namespace tandem::detail
