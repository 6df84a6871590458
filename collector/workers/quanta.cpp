#include "collector/workers/quanta.h"

#include <algorithm>
#include <utility>

namespace tandem::detail {
namespace {

constexpr arch::Duration kNoTime = arch::Duration::zero();
// A shorter absence may be an interrupt, and does not show who else wants the core.
constexpr arch::Duration kTellingAbsence = std::chrono::microseconds(200);
constexpr arch::Duration kLongestHeadStart = std::chrono::microseconds(10);
// Mutators are left half of any window of this length.
constexpr arch::Duration kWindow = std::chrono::milliseconds(2);
constexpr arch::Duration kLongestUnyielding = std::chrono::milliseconds(10);

}  // namespace

void CoreQuanta::charge(arch::Time now, arch::Duration time) {
  // A long enough pause has served as a rest.
  const bool has_paused = now - time - worked_until_.get() >= kRest;
  used_.set((has_paused ? kNoTime : used_.get()) + time);
  worked_until_.set(now);
}

// What goes beyond a quantum comes out of the next, but leaves some of it.
arch::Duration CoreQuanta::left_or_rest(arch::Time now) {
  if (now >= rest_end()) {
    const arch::Duration length = kQuantum + extra_.get();
    if (used_.get() < length) return length - used_.get();
    rest_end_.set(now + (length > kQuantum ? kWindow - length : kRest));
    used_.set(used_.get() - length);
    extra_.set(kNoTime);
  }
  used_.set(std::min(used_.get(), kQuantum - Quanta::kLookInterval));
  return kNoTime;
}

// Some kernels give the core back only at a timer tick. A longer quantum makes up for that, and is
// the only one in its window.
void CoreQuanta::resume(arch::Time now) {
  const arch::Duration length = std::min((now - worked_until_.get()) / 4, kLongestQuantum);
  if (length > kQuantum && now - rest_end() > kRest) {
    extra_.set(length - kQuantum);
    used_.set(kNoTime);
  }
  worked_until_.set(now);  // so that the rest does not wipe out what was carried over it
}

Quanta::Turn Quanta::look(arch::Time now, Usage usage, CoreQuanta& core) {
  const arch::Duration away = now - std::exchange(looked_at_, now) - usage.own;
  // Tandem's other threads may have had a quantum of that time. If they have had more, they have
  // found no mutator to leave it to.
  const arch::Duration left_to_the_program =
      away - std::clamp(core.total() - core_total_, kNoTime, CoreQuanta::kQuantum);
  core_total_ = core.add_to_total(usage.own);
  rests_ = 0;
  // A mutator that ran while this thread did has another core. One that ran little while Tandem's
  // threads were away is asleep, perhaps waiting for the collector, or is one of a crowd.
  if (!usage.rival || *usage.rival > away + (kLookInterval / 2)) {
    is_shared_ = false;
  } else if (left_to_the_program >= kTellingAbsence) {
    is_shared_ = *usage.rival > left_to_the_program / 4;
  }
  next_look_ = now + kLookInterval;
  work_before_yield_ = std::max(work_before_yield_ - usage.own, kNoTime);
  if (!is_shared_) return work_before_yield_ == kNoTime ? Turn::yield : Turn::work;
  // Only a thread that heeds the quanta uses them up. Any other would keep those that do at rest.
  core.charge(now, usage.own);
  return work_or_rest(now, core);
}

Quanta::Turn Quanta::work_or_rest(arch::Time now, CoreQuanta& core) {
  const arch::Duration left = core.left_or_rest(now);
  next_look_ = now + std::min(left, kLookInterval);
  if (left != kNoTime) return Turn::work;
  // The thread that has gone without work for longest wakes first, so that none starves.
  rest_end_ = core.rest_end() + (kLongestHeadStart / ++rests_);
  return Turn::rest;
}

Quanta::Turn Quanta::resume(arch::Time now, Turn turn, CoreQuanta& core) {
  if (turn == Turn::rest) {
    core.resume(now);
    return work_or_rest(now, core);
  }
  next_look_ = now + kLookInterval;
  // A yield may forfeit the rest of a slice. Among busy threads, one at every look would starve.
  work_before_yield_ = std::min(now - looked_at_, kLongestUnyielding);
  return Turn::work;
}

}  // namespace tandem::detail
