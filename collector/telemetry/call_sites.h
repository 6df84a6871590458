#pragma once

// The call stacks of the allocation profile, each with its totals. It is a hash table of bounded
// size from which nothing is removed, so any thread can add to it or read it without a lock.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "collector/support/side_arena.h"

namespace tandem::detail {

using CallStack = std::span<const std::uintptr_t>;  // innermost first

struct CallSite {
  // A sample stands for a number of objects that need not be whole.
  static constexpr std::size_t kPartsOfObject = 256;

  struct Totals {
    Counter object_parts;
    Counter bytes;
  };

  // Its addresses follow it.
  [[nodiscard]] CallStack stack() const {
    return {reinterpret_cast<const std::uintptr_t*>(this + 1), depth};
  }

  Totals allocated;
  Totals alive;
  CallSite* next = nullptr;
  std::size_t depth = 0;
};

class CallSites {
 public:
  static constexpr std::size_t kDeepestStack = 64;
  // Recursion can make any number of deep stacks, so the table's last quarter is kept for these.
  static constexpr std::size_t kShortStack = 4;

  explicit CallSites(std::size_t most_bytes) : arena_(most_bytes) {}

  // As the table fills, a new stack is cut short, and in the end it is taken for the empty one.
  CallSite& site_of(CallStack stack);

  // Calls `function(const CallSite&)`. Threads that race may have added one stack twice.
  template <class Function>
  void for_each(Function function) const {
    function(unknown_);
    for (const std::atomic<CallSite*>& chain : chains_) {
      // Acquire, to see the sites that find_or_add() has published.
      for (const CallSite* site = chain.load(std::memory_order_acquire); site != nullptr;
           site = site->next) {
        function(*site);
      }
    }
  }

 private:
  CallSite* find_or_add(CallStack stack, bool may_add);

  SideArena arena_;
  std::array<std::atomic<CallSite*>, 1024> chains_{};
  CallSite unknown_;
};

}  // namespace tandem::detail
