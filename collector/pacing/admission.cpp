#include "collector/pacing/admission.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "arch/linux/futex.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/rcu.h"
#include "collector/pacing/external_memory.h"
#include "collector/telemetry/waits.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

// A shorter wait for a turn ends by itself, and is not worth waking the pager for.
constexpr std::chrono::microseconds kLongestUnwatchedWait{500};
// For this many cycles, a thread that has slept in a Scope is expected to do so again.
constexpr std::size_t kMemoryOfSleep = 8;

// These outlive every Heap, as a thread that is about to wait may. Nobody takes the lock inside a
// Scope.
constinit std::mutex line_mutex;
constinit AdmissionControl* open_control = nullptr;
constinit std::uint32_t controls_made = 0;

// Without the lock, for which the threads that wake would otherwise queue.
void wake_released(Waiter* released) {
  while (released != nullptr) {
    std::atomic<std::uint32_t>& word = std::exchange(released, released->next)->is_woken;
    // Release publishes the verdict. The Waiter may be gone straight after, but the kernel uses
    // only its address, and every user of a futex must bear a stray wake.
    word.store(1, std::memory_order_release);
    arch::futex_wake_all(word);
  }
}

// Returns false if `deadline` came first.
bool sleep_until_woken(Waiter& waiter, arch::Time deadline) {
  while (waiter.is_woken.exchange(0, std::memory_order_acquire) == 0) {
    const arch::Duration left = deadline - arch::Clock::now();
    if (left <= arch::Duration::zero()) return false;
    arch::futex_wait(waiter.is_woken, 0, left);
  }
  return true;
}

// See WaitingLine::let_one_through(). A Scope that is older than the grace period and still running
// would hold it up anyway. One that uses liburcu may wait for newer Scopes too.
std::uint64_t sleepers_in_grace_period() {
  if (grace_periods.waiting_since() == arch::Time::max()) return 0;
  const std::uint64_t sequence = grace_periods.sequence();
  std::uint64_t sleepers = 0;
  bool is_one_running = false;
  all_mutators().for_each([&](const Mutator& mutator) {
    const std::uint64_t opened = mutator.scope_stamp.get();
    if (opened == 0 || is_one_running) return;
    if (arch::is_asleep_on_lock(static_cast<arch::ThreadId>(mutator.thread_id.get()))) {
      sleepers += (sequence << 32) + mutator.thread_id.get();
      mutator.sleeps_until_cycle.set(cycle_signals.starts() + kMemoryOfSleep);
    } else {
      is_one_running = opened < sequence;
    }
  });
  return is_one_running ? 0 : sleepers;
}

}  // namespace

AdmissionControl::AdmissionControl(Ledger& ledger, const Finalizers& finalizers,
                                   WeakReferences& weak_references, Counters& counters,
                                   std::optional<arch::Duration> bound)
    : ledger_(ledger),
      finalizers_(finalizers),
      weak_references_(weak_references),
      counters_(counters),
      bound_(bound),
      number_(++controls_made),
      line_(ledger, patience_for(bound)) {
  const std::lock_guard lock(line_mutex);
  open_control = this;
}

bool AdmissionControl::try_admit(Mutator& mutator, std::optional<Waiter>& waiter) {
  this_thread.admission_is_due = false;
  const bool is_external =
      std::exchange(has_added_external, false) && external_memory.is_over_limit();
  if (line_.try_admit(account_of(mutator), is_external, arch::Clock::now, waiter)) return true;
  if (waiter->cause == WaitCause::memory &&
      finalizers_.pending_bytes() > ledger_.free_bytes(waiter->request.sources)) {
    waiter->cause = WaitCause::destructors;
  }
  return false;
}

WaitingLine::Evidence AdmissionControl::evidence() const {
  const std::size_t run = finalizers_.finished();
  return {.now = arch::Clock::now(),
          .starts = cycle_signals.starts(),
          .sweeps = cycle_signals.sweeps(),
          .destructors_due = run + finalizers_.pending(),
          .destructors_run = run,
          .is_collector_stalled =
              stalled_since_.load(std::memory_order_relaxed) == grace_periods.waiting_since(),
          .is_external_over_limit = external_memory.is_over_limit()};
}

// A thread that must have the memory would throw if its wait were cut short.
arch::Duration AdmissionControl::bound_of(const Waiter& waiter) const {
  return bound_ && waiter.request.is_forecast() ? *bound_ : arch::Duration::max();
}

// Under the lock. Returns false if there is no need to wait after all.
bool AdmissionControl::join(Waiter& waiter) {
  if (waiter.account.heap != number_) return false;
  if (bound_of(waiter) < kShortestSleep) return false;
  waiter.has_slept_in_scope =
      this_thread.mutator->sleeps_until_cycle.get() > cycle_signals.starts();
  const WaitingLine::Evidence now = evidence();
  line_.join(waiter, now);
  if (line_.try_release(waiter, now)) return false;
  counters_.admission_waits.add();
  counters_.wait_causes.add(waiter.cause);
  has_waiters_.store(true, std::memory_order_relaxed);
  return true;
}

void AdmissionControl::wait(Waiter& waiter) {
  waiter.end = WaitEnd::closed;
  // In a read section of the host's own, the thread would hold up the cycle that it waits for.
  if (is_orphaned_by_fork() || never_waits || rcu::is_reading()) return;
  std::unique_lock lock(line_mutex);
  if (open_control == nullptr || !open_control->join(waiter)) return;
  const arch::Time start = arch::Clock::now();
  const arch::Time deadline =
      start + std::min(open_control->bound_of(waiter), arch::Time::max() - start);
  waiter.deadline = deadline;
  const char* cause = WaitCauses::literal_of(waiter.cause);
  lock.unlock();

  TimedWait timed(Wait::admission);
  timed.span().describe(cause);
  cpu_budget.waive();
  cycle_signals.request_sweep();
  for (arch::Time until = std::min(waiter.turn, deadline);; until = deadline) {
    if (until < start || until > start + kLongestUnwatchedWait) program_activity.bell.ring();
    if (until < start) until = deadline;
    if (sleep_until_woken(waiter, until)) return;
    const std::lock_guard relock(line_mutex);
    if (waiter.end) break;
    // The Heap is alive, since its end would have ended this wait.
    AdmissionControl& control = *open_control;
    if (!control.line_.try_release(waiter, control.evidence())) {
      if (until != deadline) continue;
      control.line_.leave(waiter, WaitEnd::bound);
    }
    control.note_ends(&waiter);
    return;
  }
  sleep_until_woken(waiter, arch::Time::max());  // whoever ended the wait is still using `waiter`
}

// Under the lock.
void AdmissionControl::note_ends(const Waiter* released) {
  for (; released != nullptr; released = released->next) counters_.wait_ends.add(*released->end);
  has_waiters_.store(!line_.is_empty(), std::memory_order_relaxed);
}

void AdmissionControl::note_decisions(const Pacer::Decisions& decisions) {
  stalled_since_.store(
      decisions.is_collector_stalled ? grace_periods.waiting_since() : arch::Time::min(),
      std::memory_order_relaxed);
}

void AdmissionControl::serve() {
  std::unique_lock lock(line_mutex);
  const WaitingLine::Verdicts verdicts = line_.serve(evidence());
  note_ends(verdicts.released);
  wants_compaction_.store(verdicts.wants_compaction, std::memory_order_relaxed);
  lock.unlock();
  if (verdicts.wants_soft_memory) weak_references_.expire_soft_references();
  if (verdicts.wants_cycle) {
    cpu_budget.waive();
    cycle_signals.request_sweep();
  }
  wake_released(verdicts.released);
}

arch::Duration AdmissionControl::serve_lock_holders() {
  const std::uint64_t sleepers = sleepers_in_grace_period();
  std::unique_lock lock(line_mutex);
  const arch::Time now = arch::Clock::now();
  Waiter* released = line_.let_one_through(sleepers, now);
  const arch::Time next = released != nullptr ? now : std::max(now, line_.first_deadline());
  note_ends(released);
  lock.unlock();
  wake_released(released);
  return sleepers == 0 || next == arch::Time::max() ? arch::Duration::max() : next - now;
}

void AdmissionControl::close() {
  std::unique_lock lock(line_mutex);
  open_control = nullptr;
  Waiter* released = line_.release_all(WaitEnd::closed);
  note_ends(released);
  lock.unlock();
  wake_released(released);
}

}  // namespace tandem::detail
