#include "collector/workers/quanta.h"

#include <algorithm>
#include <utility>

namespace tandem::detail {
namespace {

// A shorter absence may be an interrupt, and does not show who else wants the core.
constexpr arch::Duration kTellingAbsence = std::chrono::microseconds(200);
constexpr arch::Duration kShortestRest = std::chrono::microseconds(500);
constexpr arch::Duration kLongestQuantum = std::chrono::microseconds(800);
constexpr arch::Duration kLongestUnyielding = std::chrono::milliseconds(10);

}  // namespace

Quanta::Turn Quanta::look(arch::Time now, Usage usage) {
  const arch::Duration away = now - std::exchange(looked_at_, now) - usage.own;
  // A mutator that ran while this thread did has another core. One that ran little while this
  // thread was away is asleep, perhaps waiting for the collector, or is one of a crowd.
  if (!usage.rival || *usage.rival > away + (kLookInterval / 2)) {
    is_shared_ = false;
  } else if (away >= kTellingAbsence) {
    is_shared_ = *usage.rival > away / 4;
  }
  next_look_ = now + kLookInterval;
  work_before_yield_ = std::max(work_before_yield_ - usage.own, arch::Duration::zero());
  if (!is_shared_) return work_before_yield_ == arch::Duration::zero() ? Turn::yield : Turn::work;

  // A thread that is woken at any other time than a period's start may finish a short job at once.
  if (away >= kShortestRest) {
    quantum_end_ = std::max(quantum_end_, now - usage.own + (kQuantum / 2));
  }
  if (now < quantum_end_) {
    next_look_ = std::min(next_look_, quantum_end_);
    return Turn::work;
  }
  rest_end_ = std::max(rest_end_, now + kShortestRest) + kPeriod;
  rest_end_ -= rest_end_.time_since_epoch() % kPeriod;
  return Turn::rest;
}

void Quanta::resume(arch::Time now, Turn turn) {
  next_look_ = now + kLookInterval;
  if (turn == Turn::yield) {
    // A yield may forfeit the rest of a slice. Among busy threads, one at every look would starve.
    work_before_yield_ = std::min(now - looked_at_, kLongestUnyielding);
  } else if (turn == Turn::rest) {
    quantum_end_ = rest_end_ + kQuantum;
    if (now < quantum_end_) return;
    // Some kernels give the core back only at a timer tick. A longer quantum makes up for that, and
    // is the only one in its two periods.
    const arch::Duration length = std::min((now - looked_at_) / 4, kLongestQuantum);
    quantum_end_ = now + length;
    if (length > kQuantum) rest_end_ = now + (2 * kPeriod);
  }
}

}  // namespace tandem::detail
