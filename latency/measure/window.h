#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "latency/measure/histogram.h"
#include "latency/measure/nanos.h"
#include "latency/measure/stall_meter.h"

namespace tandem::latency {

// How a thread is driven through the timed window.
struct Window {
  Nanos length{};
  std::uint64_t rate = 0;  // Operations a second in an open loop; 0 is a closed loop.
  Nanos stall_threshold{};
};

inline constexpr std::array<Nanos, 5> kMmuWindows = {
    std::chrono::milliseconds(1), std::chrono::milliseconds(2), std::chrono::milliseconds(10),
    std::chrono::milliseconds(100), std::chrono::seconds(1)};

using MmuCurve = std::array<std::optional<double>, kMmuWindows.size()>;

// What one thread, or several merged, saw in the window.
struct Recording {
  Histogram latency;     // Of every operation, by the wall clock.
  Histogram own_stalls;  // The own parts of stalls, where they reach the threshold by themselves.
  std::uint64_t stalls = 0;
  std::uint64_t unserved = 0;  // Operations of an open loop that were due and never ran.
  double operations_per_second = 0;
  Nanos elapsed{};
  Nanos own_total{};
  Nanos worst_machine{};
  Nanos worst_queued{};
  MmuCurve own_mmu;
  MmuCurve wall_mmu;

  // Fills in all that follows from `latency` and the stalls.
  void conclude(const std::deque<Stall>& all_stalls, Nanos threshold, Nanos run_length);
  void merge(const Recording& other);
};

// Calls `operation(k)` for k = 0, 1, ... through the window, and on for as long as
// `unfinished(k)` holds. `probe` has its concrete type so that reading the clock is inlined.
template <class ConcreteProbe, class Operation, class Unfinished>
Recording run_window(const Window& window, ConcreteProbe& probe, Operation operation,
                     Unfinished unfinished) {
  Recording recording;
  StallMeter meter(probe, window.stall_threshold);
  const Nanos start = meter.start();
  const Nanos end = start + window.length;
  const bool open_loop = window.rate != 0;
  const double period = open_loop ? 1e9 / static_cast<double>(window.rate) : 0;
  // An open loop serves all that fell due in the window, or a late stall would go uncounted. One
  // that cannot keep up is given as long again.
  const Nanos deadline = open_loop ? end + window.length : end;

  Nanos now = start;
  for (std::uint64_t k = 0;; ++k) {
    Nanos due = now;
    if (open_loop) {
      due = start + Nanos(static_cast<Nanos::rep>(static_cast<double>(k) * period));
      while (now < due) now = meter.observe(probe.now());
    }
    if ((due >= end || now >= deadline) && !unfinished(k)) {
      if (due < end) {
        recording.unserved =
            1 + static_cast<std::uint64_t>(static_cast<double>((end - due).count() - 1) / period);
      }
      break;
    }
    operation(k);
    const Nanos done = probe.now();
    recording.latency.add(done - due);
    now = meter.observe(done);
  }
  recording.conclude(meter.stalls(), window.stall_threshold, now - start);
  return recording;
}

}  // namespace tandem::latency
