#pragma once

// When to collect, how much memory to hold, and on what terms the ledger gives memory out. Events
// and the time go in, and decisions come out: it has no thread and reads no clock. The Governor
// runs it for a Heap, and the simulation runs it for loads of every kind.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "collector/pacing/ledger.h"
#include "collector/telemetry/causes.h"

namespace tandem::detail {

class Pacer {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Settings {
    unsigned growth_percent = 0;        // Options::heap_growth_percent
    Seconds patience = kUsualPatience;  // work that makes no progress for this long has stalled
  };

  struct Sample {
    arch::Time now;
    std::size_t capacity_bytes = 0;
    std::size_t used_bytes = 0;           // without the holes that can be allocated from
    std::size_t committed_bytes = 0;      // with those holes, and the free regions that are ready
    std::size_t allocated_bytes = 0;      // since the Heap began
    std::size_t largest_scope_bytes = 0;  // of the Scopes that have ended since the last sample
    std::size_t external_bytes = 0;
    std::size_t external_added_bytes = 0;  // since the process began
    std::size_t dying_bytes = 0;           // of objects that await their destructors
    std::size_t destructors_due = 0;       // since the Heap began, as is the next
    std::size_t destructors_run = 0;
    // It changes when the collector makes progress, and is empty if nobody waits for that.
    std::optional<arch::Duration> collector_progress = std::nullopt;
    bool is_active = false;  // the program may have dropped something since the last cycle began
    // The pager has no core of its own, and the collector is not waiting for a grace period.
    bool would_commit_delay_collector = false;
  };

  struct Cycle {
    Seconds cpu_time{};
    Seconds marking_time{};  // the part of its wall time in which young cycles can run
    std::size_t live_bytes = 0;
    std::size_t evacuated_bytes = 0;  // of regions that the next cycle can free
    bool lacked_room_for_copies = false;
  };

  struct Nursery {
    std::size_t trigger_bytes = 0;  // the next young cycle is due when this much has been allocated
    double freed_share = 0;         // of what is allocated; 0 until a young cycle has paid
    Seconds cycle_time{};
  };

  struct Decisions {
    CycleCause due = CycleCause::none;  // a full cycle should begin now
    // Otherwise one is due when this much has been allocated, or been added outside the heap.
    std::size_t trigger_bytes = SIZE_MAX;
    CycleCause trigger_cause = CycleCause::allowance;
    std::size_t external_trigger_bytes = 0;
    std::size_t external_limit_bytes = 0;  // threads that take Externals past this wait
    Ledger::Terms terms;
    // Free memory is committed up to the floor, which may be 0, and released down to the ceiling.
    std::size_t ready_floor = 0;
    std::size_t ready_ceiling = 0;
    bool pager_stands_back = false;  // it commits nothing just now, whatever the floor
    std::size_t bytes_per_second = 0;
    std::size_t sustainable_bytes_per_second = 0;
    std::size_t excess_bytes = 0;           // the live data should shrink by this much
    arch::Duration time_for_destructors{};  // a full trace waits so long for those that are due
    bool is_collector_stalled = false;
    bool is_idle = false;  // nothing will change until the program does something
  };

  Pacer(const Settings& settings, const Sample& first)
      : settings_(settings), now_(first), start_(first), end_time_(first.now) {}

  // The events. Each of the others comes straight after a sample.
  void observe(const Sample& sample);
  void begin_cycle(CycleCause cause);
  void note_sweep(std::size_t live_bytes);
  void end_cycle(const Cycle& cycle);
  // The plan runs young cycles, or has stopped. The last freed `freed_bytes`.
  void note_nursery(const std::optional<Nursery>& nursery, std::size_t freed_bytes);

  [[nodiscard]] Decisions decide() const;

  // Free space within regions that is not worth moving objects for.
  std::size_t tolerate_waste(std::size_t live_bytes);

  // For a nursery: the garbage that may pile up between full cycles, and the allocation over which
  // work of `cpu_time` takes the young cycles' share of a core.
  [[nodiscard]] std::size_t budget_beside_nursery() const;
  [[nodiscard]] std::size_t allocation_worth(Seconds cpu_time) const;

 private:
  // The state of Externals at the start of a cycle, which is known once its destructors have run.
  struct Audit {
    std::size_t external_added_bytes;
    std::size_t destructors_due;
  };

  void count_retained();
  void finish_audit();
  [[nodiscard]] std::size_t allocated_in(Seconds time) const;
  [[nodiscard]] bool is_allocating() const;
  [[nodiscard]] bool are_destructors_stalled() const;
  [[nodiscard]] std::size_t floating_now() const;
  [[nodiscard]] Seconds piling_time() const;
  [[nodiscard]] std::size_t allowance(std::size_t live_bytes, std::size_t held_bytes = 0) const;
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] Ledger::Terms terms() const;
  [[nodiscard]] bool is_outrun(std::size_t usable_bytes) const;
  [[nodiscard]] std::size_t runway() const;
  [[nodiscard]] std::size_t wanted_garbage(std::size_t held_bytes) const;
  [[nodiscard]] std::size_t affordable(std::size_t usable_bytes) const;
  [[nodiscard]] std::size_t tolerable_waste(std::size_t live_bytes) const;
  [[nodiscard]] CycleCause cause_by_time(bool is_outrun) const;
  [[nodiscard]] bool has_loose_ends() const;
  [[nodiscard]] bool is_short_cycle_at_hand(std::size_t trigger_bytes) const;
  [[nodiscard]] bool is_collector_falling_behind() const;

  Settings settings_;
  Sample now_;
  double bytes_per_second_ = 0;  // leans towards the peaks
  double mean_bytes_per_second_ = 0;
  double peak_used_bytes_ = 0;    // lately
  double growth_per_second_ = 0;  // of that
  double largest_scope_ = 0;      // lately
  double recurring_scope_ = 0;    // the largest that has been seen twice
  Seconds collector_rest_{};      // with no progress
  Seconds destructors_rest_{};
  std::optional<arch::Duration> collector_progress_;  // when somebody last waited for it

  // Of the full cycle that is running, or else of the last.
  std::optional<CycleCause> running_;
  Sample start_;
  std::size_t added_bytes_ = 0;  // between its start and that of the one before
  std::size_t dying_bytes_ = 0;  // at its sweep
  std::size_t held_bytes_ = 0;   // committed then, beyond what it retained
  std::size_t young_freed_bytes_ = 0;
  std::size_t left_by_young_bytes_ = 0;  // floating_now() after the last young cycle
  std::optional<Nursery> nursery_;

  // Of the last that has ended.
  Cycle last_;
  arch::Time end_time_;
  std::size_t floating_bytes_ = 0;          // allocated during it, and not freed by young cycles
  std::size_t earlier_floating_bytes_ = 0;  // during the one before
  std::size_t retained_bytes_ = 0;          // in use at its end, less what was floating
  std::size_t tolerated_waste_ = 0;
  Seconds cycle_time_{0.001};  // these two lean towards the longer cycles
  Seconds time_outside_marking_{};
  int futile_cycles_ = 0;  // periodic ones, in a row

  std::optional<Audit> audit_;
  std::size_t live_external_bytes_ = 0;
};

}  // namespace tandem::detail
