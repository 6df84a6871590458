#pragma once

#include <deque>

#include "latency/measure/nanos.h"
#include "latency/measure/probe.h"

namespace tandem::latency {

// A long gap between two readings of the clock by one thread.
struct Stall {
  Nanos start;  // From the start of the window.
  Nanos length;
  Nanos own;     // On the CPU or in a voluntary wait. The rest is the machine's.
  Nanos queued;  // The part of the machine's share that was spent waiting for a CPU.
};

// Sees every clock reading of a thread, and splits each long gap into own time and the machine's.
//
// The kernel's counters cost too much to read at every operation. They are read after a stall and
// once a millisecond otherwise, and all time off the CPU since the last reading is put down to the
// stall: the gaps before it were too short to hide much.
class StallMeter {
 public:
  static constexpr Nanos kRefreshPeriod = std::chrono::milliseconds(1);

  // A gap of `threshold` or more is a stall.
  StallMeter(Probe& probe, Nanos threshold);

  [[nodiscard]] Nanos start() const { return start_; }
  [[nodiscard]] const std::deque<Stall>& stalls() const { return stalls_; }

  // Takes a reading of the clock, and returns the time from which the next gap counts.
  Nanos observe(Nanos now) {
    if (now - last_ >= threshold_ || now - sampled_at_ >= kRefreshPeriod) [[unlikely]] {
      now = sample(now);
    }
    last_ = now;
    return now;
  }

 private:
  Nanos sample(Nanos now);

  Probe& probe_;
  Nanos threshold_;
  std::deque<Stall> stalls_;  // Never copies itself to grow, which would be a stall.
  ThreadUsage usage_;
  Nanos start_;
  Nanos sampled_at_;
  Nanos last_;
};

}  // namespace tandem::latency
