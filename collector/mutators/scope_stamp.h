#pragma once

// Says whether a thread is in a Scope, and since when. Grace periods and reports read it.
// grace_periods.h has the protocol.

#include <atomic>
#include <cstdint>

namespace tandem::detail {

class ScopeStamp {
 public:
  // Only its thread calls these three.

  // Before a Scope's first access. Relaxed: only the compiler is kept from putting that access
  // first. A grace period that cannot do without the order has membarrier enforce it.
  void open() {
    is_open_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  // Release, so that the Scope's accesses are complete for whoever sees that it has ended.
  void close() { is_open_.store(false, std::memory_order_release); }

  // As a release, it completes the earlier Scopes too. It is seq_cst, as are the load below and all
  // that touches GracePeriods::sequence() in that protocol: the thread stores here and then loads
  // there, the collector does the reverse, and at least one must see the other's store.
  void set_answer(std::uint64_t sequence) { answer_.store(sequence, std::memory_order_seq_cst); }

  // GracePeriods::sequence() as of the thread's latest entry.
  [[nodiscard]] std::uint64_t answer() const { return answer_.load(std::memory_order_seq_cst); }

  // Acquire pairs with close().
  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_acquire); }

  // The answer of the Scope that is open, or 0 if there is none. For the first few instructions of
  // a Scope it is still the answer of the one before.
  [[nodiscard]] std::uint64_t get() const { return is_open() ? answer() : 0; }

  [[nodiscard]] bool is_open_since_before(std::uint64_t sequence) const {
    return is_open() && answer() < sequence;
  }

  // Whether the collector sleeps until this Scope ends. Relaxed: its sleep has a time limit, in
  // case the Scope ends before it can see this.
  [[nodiscard]] bool is_awaited() const { return is_awaited_.load(std::memory_order_relaxed); }
  void set_awaited(bool is_awaited) const {
    is_awaited_.store(is_awaited, std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint64_t> answer_{0};
  std::atomic<bool> is_open_{false};
  mutable std::atomic<bool> is_awaited_{false};
};

}  // namespace tandem::detail
