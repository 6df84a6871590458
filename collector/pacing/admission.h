#pragma once

// Makes threads wait for memory. A wait inside a Scope would hold up the very cycle that it waits
// for. So a thread runs up a debt in its Scope, and is admitted to its next one only when that is
// paid and the Scope fits. The Ledger and the WaitingLine decide; this adds the lock, the clock and
// the sleep.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "collector/lifetime/finalizers.h"
#include "collector/lifetime/weak_references.h"
#include "collector/mutators/mutator.h"
#include "collector/pacing/pacer.h"
#include "collector/pacing/waiting_line.h"
#include "collector/telemetry/counters.h"

namespace tandem::detail {

// Tandem's own threads end the waits of others, so they cannot wait themselves when a callback of
// the host's opens a Scope on them.
inline constinit thread_local bool never_waits = false;

// Work that makes no progress for this long has stalled. `bound` is as below.
inline arch::Duration patience_for(std::optional<arch::Duration> bound) {
  return std::max(kUsualPatience, bound.value_or(kUsualPatience));
}

class AdmissionControl {
 public:
  // `bound` is the max_admission_wait, if the user has set one.
  AdmissionControl(Ledger& ledger, const Finalizers& finalizers, WeakReferences& weak_references,
                   Counters& counters, std::optional<arch::Duration> bound);
  AdmissionControl(const AdmissionControl&) = delete;
  AdmissionControl& operator=(const AdmissionControl&) = delete;
  ~AdmissionControl() { close(); }

  // For a thread inside a read section, which keeps the Heap alive. Lock-free.

  // Nothing is owed to a Heap that has gone, so this starts the account afresh if it is that one's.
  Account& account_of(Mutator& mutator) const {
    Account& account = mutator.account;
    if (account.heap != number_) account = {.heap = number_};
    return account;
  }

  // At the entry of a Scope. Returns false, and fills in `waiter`, if the thread must wait().
  bool try_admit(Mutator& mutator, std::optional<Waiter>& waiter);

  // For a thread outside any read section, when the Heap may be gone. Sets `waiter.end`.
  static void wait(Waiter& waiter);

  // For the collector and the pager.

  void note_decisions(const Pacer::Decisions& decisions);
  void serve();
  // Lets a thread through if that may free a lock which is holding up the collector. Returns
  // how soon such a thread goes on, by that or by its own bound; Duration::max() if none will.
  arch::Duration serve_lock_holders();
  [[nodiscard]] bool has_waiters() const { return has_waiters_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool wants_compaction() const {
    return wants_compaction_.load(std::memory_order_relaxed);
  }

  // At the end of the Heap. Whoever is waiting goes on, and nobody waits again.
  void close();

 private:
  [[nodiscard]] WaitingLine::Evidence evidence() const;
  [[nodiscard]] arch::Duration bound_of(const Waiter& waiter) const;
  [[nodiscard]] bool join(Waiter& waiter);
  void note_ends(const Waiter* released);

  Ledger& ledger_;
  const Finalizers& finalizers_;
  WeakReferences& weak_references_;
  Counters& counters_;
  const std::optional<arch::Duration> bound_;
  const std::uint32_t number_;  // counts the process's Heaps from 1
  WaitingLine line_;            // under the lock
  // Relaxed, all three: one that is seen late is seen at the next tick.
  std::atomic<bool> has_waiters_{false};
  std::atomic<bool> wants_compaction_{false};
  // What GracePeriods::waiting_since() said at a stall, so that the stall ends when that changes.
  std::atomic<arch::Time> stalled_since_{arch::Time::min()};
};

}  // namespace tandem::detail
