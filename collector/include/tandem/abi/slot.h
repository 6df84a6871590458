#pragma once

// A slot, with its two barriers inline. The store barrier is a Dijkstra insertion barrier: a trace
// hears of each object that is stored. The load barrier is self-healing: it corrects old addresses.

#include <atomic>
#include <cstdint>

#include "tandem/abi/layout.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {

// What a slot holds. It may be an object's old address, so only the load barrier turns it into a
// pointer. Its low bits may be marks, and a word outside the heap (null, an integer) is left alone.
enum class StoredWord : std::uintptr_t { null = 0 };

inline StoredWord stored_word(const void* pointer) { return StoredWord{address_of(pointer)}; }

// Set for a region from before its first object moves until no slot holds an old address. The
// collector writes it. Any word may index it: one outside the heap at worst takes the slow path.
// There are kMaxRegions, behind a pointer because an executable would get its own copy of an
// exported array, and touch every page of it.
[[TANDEM_NOT_IN_ABI_0]] extern std::atomic<bool>* const evacuation_flags;

// The same table, or null while no flag is set, which spares loads the look-up.
extern constinit std::atomic<std::atomic<bool>*> evacuation_flags_in_use;

[[gnu::always_inline]] inline std::atomic<bool>& evacuation_flag(
    StoredWord word, std::atomic<bool>* flags = evacuation_flags) {
  return flags[(static_cast<std::uintptr_t>(word) >> kRegionShift) % kMaxRegions];
}

class Slot;

// The slow paths of the barriers. `slot` is healed, if there is one.
void* hold_or_forward(StoredWord word, const Slot* slot) noexcept;
void record_store(const Slot& slot, const void* pointer);
// It stores too, so that the caller need keep nothing across the call.
void record_and_store(Slot& slot, const void* pointer);

// One reference, with both barriers. Members, Roots and Pins are all made of it.
class Slot {
 public:
  constexpr Slot() noexcept = default;
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  [[nodiscard, gnu::always_inline]] void* load() const noexcept {
    return load_barrier(peek(), this);
  }

  [[gnu::always_inline]] void store(const void* pointer) {
    if (filter_store(pointer)) [[unlikely]] {
      record_and_store(*this, pointer);
    } else {
      poke(stored_word(pointer));
    }
  }

  void* exchange(const void* pointer) {
    store_barrier(pointer);
    // Release as in poke(), acquire as in peek().
    return load_barrier(word_.exchange(stored_word(pointer), std::memory_order_acq_rel), nullptr);
  }

  bool compare_exchange(void*& expected, const void* desired) {
    store_barrier(desired);
    for (;;) {
      StoredWord seen = stored_word(expected);
      // Release as in poke(), acquire as in peek().
      if (word_.compare_exchange_strong(seen, stored_word(desired), std::memory_order_acq_rel)) {
        return true;
      }
      void* current = load_barrier(seen, this);
      if (current != expected) {
        expected = current;
        return false;
      }
      // The slot held the old address of `expected`, and is healed now.
    }
  }

  // The inline half of the store barrier. It says whether a slow path must follow.
  [[nodiscard, gnu::always_inline]] bool filter_store(const void* pointer) const {
    if (__builtin_constant_p(pointer == nullptr) && pointer == nullptr) return false;
    // Each way returns a constant, or GCC would compute the result and then test it.
    if (is_fresh(pointer)) [[likely]] {
      asm volatile("" ::: "memory");  // or the bounds take registers, at a cost to the other way
      if (is_fresh(this)) [[likely]] {
        return false;
      }
      asm volatile("" ::: "memory");  // the same
      raise_floor();                  // the object escapes
    }
    if (!this_thread.store_filter.catches(this, pointer)) [[likely]] {
      return false;
    }
    return true;
  }

  // The rest bypass the barriers.

  // Acquire, to see the object as the thread that stored it had left it.
  [[nodiscard, gnu::always_inline]] StoredWord peek() const noexcept {
    return word_.load(std::memory_order_acquire);
  }

  // Release publishes the object to mutators and to the marker.
  [[gnu::always_inline]] void poke(StoredWord word) noexcept {
    word_.store(word, std::memory_order_release);
  }

  // Relaxed: null publishes nothing.
  [[gnu::always_inline]] void clear() noexcept {
    word_.store(StoredWord::null, std::memory_order_relaxed);
  }

  // Loses to any store. Release passes on the copy, which the healer saw through the header.
  void heal(StoredWord stale, const void* current) const noexcept {
    word_.compare_exchange_strong(stale, stored_word(current), std::memory_order_release,
                                  std::memory_order_relaxed);
  }

 private:
  [[gnu::always_inline]] static void* load_barrier(StoredWord word, const Slot* slot) noexcept {
    // Relaxed, both: a grace period separates setting them from the first move, and another the
    // last heal from clearing them.
    if (auto* flags = evacuation_flags_in_use.load(std::memory_order_relaxed)) [[unlikely]] {
      if (evacuation_flag(word, flags).load(std::memory_order_relaxed)) [[unlikely]] {
        return hold_or_forward(word, slot);
      }
    }
    return pointer_at<void>(static_cast<std::uintptr_t>(word));
  }

  // It runs before the store, never after it (invariant record-before-store).
  [[gnu::always_inline]] void store_barrier(const void* pointer) const {
    if (filter_store(pointer)) [[unlikely]] {
      record_store(*this, pointer);
    }
  }

  mutable std::atomic<StoredWord> word_{StoredWord::null};
};

}  // namespace tandem::detail
