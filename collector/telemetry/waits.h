#pragma once

// Times each wait that Tandem imposes, and each of the collector's own spans.

#include <cstddef>
#include <cstdint>

#include "arch/linux/clock.h"
#include "collector/telemetry/flight_recorder.h"

namespace tandem::detail {

enum class Wait : std::uint8_t {
  // A thread of the host's.
  admission,
  brake,
  commit,  // an allocation found no committed memory waiting
  attach,  // a thread's first Scope
  collect,
  compact,
  drain,
  errand,  // Runtime::run_between_cycles()
  // The collector.
  cycle,
  grace_period,
  budget,  // asleep, to keep to the CPU budget
};
inline constexpr std::size_t kWaitKinds = static_cast<std::size_t>(Wait::budget) + 1;

// Adds its own lifetime to a histogram and to the flight recorder, and fires a probe at each end.
// Wait-free, on any thread.
class TimedWait {
 public:
  explicit TimedWait(Wait wait) noexcept;
  TimedWait(const TimedWait&) = delete;
  TimedWait& operator=(const TimedWait&) = delete;
  ~TimedWait();

  [[nodiscard]] TracedSpan& span() { return span_; }

  // A wait that lies inside another counts once.
  static arch::Duration total_of_this_thread();

 private:
  Wait wait_;
  arch::Duration total_before_{};
  TracedSpan span_;
};

}  // namespace tandem::detail
