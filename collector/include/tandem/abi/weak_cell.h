#pragma once

// A small managed object whose reference to its target does not keep the target alive. Every weak,
// soft and weak-keyed reference is an ordinary one to such a cell, so `visit` needs no second kind
// of slot. The target never changes, but to null. All of this needs a Scope.

#include <atomic>
#include <cstdint>

#include "tandem/abi/header.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {

class WeakCell {
 public:
  // Both throw std::bad_alloc at the cap.
  static WeakCell* make(Strength strength, const void* target);
  // `value` lives for as long as the cell and `key` both do.
  static WeakCell* make_ephemeron(const void* key, const void* value);

  // The target, good until the Scope ends, or null. Once null, always null.
  void* lock() noexcept;

  // Whether lock() is sure to return null from now on.
  [[nodiscard]] bool has_expired() noexcept;

  // Neither keeps the target alive. It may be dead for a while before it is cleared.
  [[nodiscard]] bool has_target(const void* object) const noexcept {
    return target.load() == object;
  }
  [[nodiscard]] bool is_cleared() const noexcept { return target.peek() == StoredWord::null; }

  // Only for a Scope that has a plain pointer to the key.
  [[nodiscard]] void* value() const noexcept { return dependent.load(); }
  void set_value(const void* object) { dependent.store(object); }

  void clear() noexcept {
    target.poke(StoredWord::null);
    dependent.poke(StoredWord::null);
  }

  Slot target;
  Slot dependent;
  WeakCell* next = nullptr;  // the collector's own, during a trace
};

// A weak cell takes two granules with its header. The other kinds need a third.

struct SoftCell : WeakCell {
  // In nanoseconds of the steady clock. Any thread that locks it writes it.
  std::atomic<std::int64_t> last_used{0};
};

struct EphemeronCell : WeakCell {
  // The collector's own, during a trace. `target` would not do, because it may point to a base
  // class inside the key.
  const Object* awaited_key = nullptr;
};

}  // namespace tandem::detail
