#pragma once

// How any thread asks for a cycle, without a lock. It outlives every Heap, because an External may
// grow outside any Scope. Mostly relaxed: the bell publishes a request.

#include <atomic>
#include <cstdint>

#include "collector/support/doorbell.h"
#include "collector/telemetry/causes.h"

namespace tandem::detail {

// The counts of cycles wrap round.
constexpr bool is_later_cycle(std::uint32_t cycle, std::uint32_t other) {
  return static_cast<std::int32_t>(cycle - other) > 0;
}

class CycleSignals {
 public:
  // The first cause stands.
  void request(CycleCause cause) { raise(full_, cause); }
  [[nodiscard]] CycleCause requested() const { return full_.load(std::memory_order_relaxed); }

  // A young cycle is neither a start nor a sweep: a thread that waits for memory needs a full one.
  void request_young(CycleCause cause) { raise(young_, cause); }
  [[nodiscard]] bool wants_young() const {
    return young_.load(std::memory_order_relaxed) != CycleCause::none;
  }
  CycleCause take_young_request() {
    return young_.exchange(CycleCause::none, std::memory_order_relaxed);
  }

  // Acquire, so that a caller's next request() sees that this start has lowered the flag. Otherwise
  // it could find the old request still there, and make none.
  [[nodiscard]] std::uint32_t starts() const { return starts_.load(std::memory_order_acquire); }
  [[nodiscard]] std::uint32_t sweeps() const { return sweeps_.load(std::memory_order_relaxed); }

  // Asks for a cycle unless one is on its way to a sweep.
  void request_sweep() {
    if (starts() == sweeps()) request(CycleCause::shortage);
  }

  // The collector's.
  void announce_start() {
    full_.store(CycleCause::none, std::memory_order_relaxed);
    starts_.fetch_add(1, std::memory_order_release);
  }
  void announce_sweep() { sweeps_.fetch_add(1, std::memory_order_relaxed); }

  // Before a Heap's threads start.
  void reset() {
    announce_start();
    sweeps_.store(starts(), std::memory_order_relaxed);
    take_young_request();
  }

  Doorbell bell;  // the collector listens

 private:
  void raise(std::atomic<CycleCause>& request, CycleCause cause) {
    if (request.load(std::memory_order_relaxed) != CycleCause::none) return;
    request.store(cause, std::memory_order_relaxed);
    bell.ring();
  }

  std::atomic<CycleCause> full_{CycleCause::none};
  std::atomic<CycleCause> young_{CycleCause::none};
  std::atomic<std::uint32_t> starts_{0};
  std::atomic<std::uint32_t> sweeps_{0};
};

extern constinit CycleSignals cycle_signals;

}  // namespace tandem::detail
