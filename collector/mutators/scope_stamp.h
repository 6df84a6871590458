#pragma once

// Says whether a thread is in a Scope, and since when: it holds GracePeriods::sequence() as of the
// entry, or 0 outside. Reports read it, and so does a grace period among many threads.

#include <atomic>
#include <cstdint>

#include "arch/linux/sanitizers.h"

namespace tandem::detail {

// Relaxed, as liburcu's own word is. The compiler keeps a Scope's accesses between its two stores,
// and the membarrier calls of a grace period make the processor do so.
class ScopeStamp {
 public:
  // Only its thread calls these, before a Scope's first access and after its last.
  void open(std::uint64_t sequence) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    sequence_.store(sequence, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  void close() {
    sanitizer::release(this);
    open(0);
  }

  [[nodiscard]] std::uint64_t get() const { return sequence_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool is_open_since_before(std::uint64_t sequence) const {
    const std::uint64_t opened = get();
    sanitizer::acquire(this);
    return opened != 0 && opened < sequence;
  }

 private:
  std::atomic<std::uint64_t> sequence_{0};
};

}  // namespace tandem::detail
