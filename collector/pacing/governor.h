#pragma once

// The Governor connects the Pacer, which only calculates, to the running system. It feeds the Pacer
// with what happens, and puts its decisions where mutators can read them without a lock.

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>

#include "arch/linux/clock.h"
#include "collector/heap/region_pool.h"
#include "collector/pacing/admission.h"
#include "collector/pacing/pacer.h"
#include "collector/support/doorbell.h"
#include "tandem/options.h"

namespace tandem::detail {

class Governor {
 public:
  // What the pager should do now.
  struct Advice {
    std::size_t ready_floor;
    std::size_t ready_ceiling;
    bool is_idle;      // nothing will change until the program does something
    bool has_waiters;  // they need a tick every millisecond or so
    // How soon a waiter goes on that may hold a lock for which Scopes are asleep.
    arch::Duration lock_holder_leaves_in = arch::Duration::max();
  };

  Governor(const Options& options, RegionPool& pool, const Finalizers& finalizers,
           WeakReferences& weak_references, Counters& counters);

  // For the plan, before any thread starts. `count` gives the bytes in the holes of all its spaces.
  void count_holes_with(std::function<std::size_t()> count) { hole_bytes_ = std::move(count); }

  // For mutators; lock-free.
  void note_allocation(Mutator& mutator, std::size_t bytes, Source source);
  void note_failure(Mutator& mutator, std::size_t bytes, Source source);
  void end_scope(Mutator& mutator) { ledger.settle(admission.account_of(mutator)); }
  [[nodiscard]] std::size_t allocated_bytes() const { return allocated_.get(); }
  [[nodiscard]] std::size_t bytes_per_second() const { return bytes_per_second_.get(); }
  [[nodiscard]] std::size_t sustainable_bytes_per_second() const { return sustainable_.get(); }

  // For the collector's thread, as it starts and in its full cycles.
  void watch_this_thread();
  void begin_cycle(CycleCause cause);
  arch::Duration time_for_destructors();
  void note_marking(arch::Duration time) { marking_time_ = time; }
  void note_sweep(std::size_t live_bytes);
  void end_cycle(Pacer::Cycle cycle);  // it fills in the times
  std::size_t tolerated_waste(std::size_t live_bytes);
  // What open Scopes count on, and copies must leave.
  [[nodiscard]] std::size_t last_reserve() const {
    return ledger.kept_bytes() + ledger.promised_bytes();
  }
  [[nodiscard]] std::size_t room_for_copies(std::size_t soon_free_bytes) const {
    return saturating_subtract(pool_.available_bytes(Taker::collector) + soon_free_bytes,
                               last_reserve());
  }

  // For a plan that runs young cycles, and decides for itself when.
  Pacer current_pacer();
  void begin_young_cycle();
  // None is requested if `nursery` is empty. The last has freed `freed_bytes`.
  void schedule_young_cycle(const std::optional<Pacer::Nursery>& nursery, std::size_t freed_bytes);

  // For the pager. Requests a cycle if one is due.
  Advice tick();

  Ledger ledger;
  AdmissionControl admission;

  // The bell rings after each full cycle that has found too much alive.
  struct Excess {
    std::size_t bytes = 0;
    std::uint32_t cycle = 0;  // by CycleSignals::starts()
  };
  Doorbell pressure_bell;
  Excess last_excess();

 private:
  Pacer::Sample sample();
  void publish();

  RegionPool& pool_;
  const Finalizers& finalizers_;
  std::function<std::size_t()> hole_bytes_ = [] { return 0; };
  Counter allocated_;
  // Mutators read these copies of the decisions.
  Counter trigger_;        // the value of `allocated_` that starts a cycle
  Counter young_trigger_;  // likewise
  std::atomic<CycleCause> trigger_cause_{CycleCause::allowance};  // relaxed: it is only a name
  Counter ready_floor_;
  Counter bytes_per_second_;
  Counter sustainable_;

  arch::Duration marking_time_{};  // the collector's own

  std::mutex mutex_;  // only Tandem's own threads take it
  std::optional<clockid_t> collector_clock_;
  arch::Duration start_cpu_time_{};
  Excess excess_;
  Pacer::Decisions decisions_;
  Pacer pacer_;
};

}  // namespace tandem::detail
