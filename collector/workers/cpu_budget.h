#pragma once

// Holds the threads that collect, together, to Options::collector_cpu_budget, by making them sleep.
// All orders are relaxed, because the values only decide how long those sleeps are.

#include <atomic>
#include <cstdint>

#include "arch/linux/clock.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

class CpuBudget {
 public:
  // What the threads may use at once after a rest.
  static constexpr arch::Duration kBurst = std::chrono::milliseconds(1);

  // Before the collector's threads start. 0 is no limit.
  void reset(double cores);

  // For a thread that collects, in place of give_way(), wherever it may sleep for long: not in a
  // sweep, which waiting threads need, nor while writers pass a gate.
  void keep() {
    give_way();
    if (cores_ != 0) [[unlikely]] {
      charge_this_thread();
    }
  }

  // Memory is short, or the Heap is ending: this cycle and the next run at full speed. Lock-free.
  void waive();
  void end_cycle();
  [[nodiscard]] bool is_waived() const {
    return waived_cycles_.load(std::memory_order_relaxed) != 0;
  }

  // A thread has just used `cpu_time`. Returns when the budget will have paid for it.
  arch::Time charge(arch::Duration cpu_time, arch::Time now);

 private:
  void charge_this_thread();

  double cores_ = 0;
  std::atomic<arch::Time> paid_until_{};
  std::atomic<std::uint32_t> waived_cycles_{0};
};

extern constinit CpuBudget cpu_budget;

}  // namespace tandem::detail
