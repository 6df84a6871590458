#pragma once

#include <chrono>

namespace tandem::latency {

// A length of time, or a reading of the monotonic clock.
using Nanos = std::chrono::nanoseconds;

inline Nanos monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

inline double to_seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

inline double to_micros(Nanos time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

inline Nanos from_seconds(double seconds) {
  return std::chrono::round<Nanos>(std::chrono::duration<double>(seconds));
}

}  // namespace tandem::latency
