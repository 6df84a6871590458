#include "collector/pacing/governor.h"

#include <algorithm>

#include "arch/linux/thread.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/grace_periods.h"
#include "collector/pacing/external_memory.h"
#include "collector/workers/cpu_budget.h"
#include "collector/workers/placement.h"

namespace tandem::detail {
namespace {

std::optional<arch::Duration> admission_bound(const Options& options) {
  if (options.max_admission_wait == Options{}.max_admission_wait) return std::nullopt;
  return options.max_admission_wait;
}

bool would_commit_delay_collector() {
  const arch::CpuSet* allowed = arch::allowed_cpus();
  return allowed != nullptr && count_spare_cpus(*allowed) < 2 &&
         grace_periods.waiting_since() == arch::Time::max();
}

}  // namespace

constinit CycleSignals cycle_signals;
constinit ExternalMemory external_memory;

Governor::Governor(const Options& options, RegionPool& pool, const Finalizers& finalizers,
                   WeakReferences& weak_references, Counters& counters)
    : ledger([&pool] { return pool.available_bytes(Taker::mutator); },
             [this] { return hole_bytes_(); }),
      admission(ledger, finalizers, weak_references, counters, admission_bound(options)),
      pool_(pool),
      finalizers_(finalizers),
      pacer_({.growth_percent = options.heap_growth_percent,
              .patience = patience_for(admission_bound(options))},
             sample()) {
  cycle_signals.reset();
  young_trigger_.set(SIZE_MAX);
  publish();
}

void Governor::note_allocation(Mutator& mutator, std::size_t bytes, Source source) {
  note_mutator_cpu();
  if (!pool_.draw_on_reserve(bytes) &&
      ledger.charge(admission.account_of(mutator), bytes, source)) {
    this_thread.admission_is_due = true;
    cpu_budget.waive();
    cycle_signals.request_sweep();
  }
  const std::size_t allocated = allocated_.add(bytes);
  if (allocated >= young_trigger_.get()) cycle_signals.request_young(CycleCause::nursery);
  if (allocated >= trigger_.get()) {
    cycle_signals.request(trigger_cause_.load(std::memory_order_relaxed));
  }
  // Half of the floor, so that the pager is woken for several steps at once.
  const std::size_t ready = pool_.ready_bytes();
  if (ready < ready_floor_.get() / 2 && ready < pool_.available_bytes(Taker::mutator)) {
    program_activity.bell.ring();
  }
}

void Governor::note_failure(Mutator& mutator, std::size_t bytes, Source source) {
  ledger.charge_failure(admission.account_of(mutator), bytes, source);
  this_thread.admission_is_due = true;
  cpu_budget.waive();
  cycle_signals.request(CycleCause::shortage);
}

void Governor::watch_this_thread() {
  const std::lock_guard lock(mutex_);
  collector_clock_ = arch::cpu_clock_of_this_thread();
  never_waits = true;
}

void Governor::begin_cycle(CycleCause cause) {
  const std::lock_guard lock(mutex_);
  pacer_.observe(sample());
  pacer_.begin_cycle(cause);
  start_cpu_time_ = arch::thread_cpu_time();
  young_trigger_.set(SIZE_MAX);
  // Whatever a Scope that is open now drops, this cycle sees. A later one notes its own activity.
  program_activity.forget();
  if (decisions_.is_idle) program_activity.bell.ring();  // the pager watches for slow Scopes
  publish();
  cycle_signals.announce_start();
}

arch::Duration Governor::time_for_destructors() {
  const std::lock_guard lock(mutex_);
  return decisions_.time_for_destructors;
}

void Governor::note_sweep(std::size_t live_bytes) {
  {
    const std::lock_guard lock(mutex_);
    pacer_.observe(sample());
    pacer_.note_sweep(live_bytes);
    publish();
  }
  ledger.restart_pace();
  cycle_signals.announce_sweep();
  admission.serve();
}

void Governor::end_cycle(Pacer::Cycle cycle) {
  const std::lock_guard lock(mutex_);
  pacer_.observe(sample());
  cycle.cpu_time = arch::thread_cpu_time() - start_cpu_time_;
  cycle.marking_time = marking_time_;
  pacer_.end_cycle(cycle);
  publish();
  if (decisions_.due != CycleCause::none) cycle_signals.request(decisions_.due);
  excess_ = {decisions_.excess_bytes, cycle_signals.starts()};
  if (excess_.bytes != 0) pressure_bell.ring();
}

Governor::Excess Governor::last_excess() {
  const std::lock_guard lock(mutex_);
  return excess_;
}

std::size_t Governor::tolerated_waste(std::size_t live_bytes) {
  const std::lock_guard lock(mutex_);
  const std::size_t bytes = pacer_.tolerate_waste(live_bytes);
  return admission.wants_compaction() ? 0 : bytes;
}

Pacer Governor::current_pacer() {
  const std::lock_guard lock(mutex_);
  pacer_.observe(sample());
  return pacer_;
}

void Governor::begin_young_cycle() {
  const std::lock_guard lock(mutex_);
  young_trigger_.set(SIZE_MAX);
  if (decisions_.is_idle) program_activity.bell.ring();  // the pager watches for slow Scopes
}

void Governor::schedule_young_cycle(const std::optional<Pacer::Nursery>& nursery,
                                    std::size_t freed_bytes) {
  const std::lock_guard lock(mutex_);
  pacer_.note_nursery(nursery, freed_bytes);
  young_trigger_.set(nursery ? nursery->trigger_bytes : SIZE_MAX);
  publish();
}

Governor::Advice Governor::tick() {
  never_waits = true;
  Advice advice{};
  {
    const std::lock_guard lock(mutex_);
    pacer_.observe(sample());
    publish();
    if (decisions_.due != CycleCause::none) cycle_signals.request(decisions_.due);
    // Threads still ring for the true floor, so the pager comes back as soon as it may.
    advice = {decisions_.pager_stands_back ? 0 : decisions_.ready_floor, decisions_.ready_ceiling,
              decisions_.is_idle, false};
  }
  if (admission.has_waiters()) {
    admission.serve();
    advice.lock_holder_leaves_in = admission.serve_lock_holders();
    advice.has_waiters = true;
  }
  return advice;
}

Pacer::Sample Governor::sample() {
  // The collector wakes again and again in a grace period, so its CPU time shows nothing. Progress
  // is then the end of that grace period.
  std::optional<arch::Duration> progress;
  if (collector_clock_ && (admission.has_waiters() || decisions_.is_collector_stalled)) {
    const arch::Time since = grace_periods.waiting_since();
    progress =
        since != arch::Time::max() ? since.time_since_epoch() : arch::cpu_time(*collector_clock_);
  }
  const std::size_t destructors_run = finalizers_.finished();
  return {.now = arch::Clock::now(),
          .capacity_bytes = pool_.capacity_bytes(),
          .used_bytes = saturating_subtract(pool_.used_bytes(), hole_bytes_()),
          .committed_bytes = pool_.used_bytes() + pool_.ready_bytes(),
          .allocated_bytes = allocated_.get(),
          .largest_scope_bytes = ledger.take_largest_scope(),
          .external_bytes = external_memory.total.get(),
          .external_added_bytes = external_memory.added.get(),
          .dying_bytes = finalizers_.pending_bytes(),
          .destructors_due = destructors_run + finalizers_.pending(),
          .destructors_run = destructors_run,
          .collector_progress = progress,
          .is_active = program_activity.was_seen(),
          .would_commit_delay_collector = would_commit_delay_collector()};
}

void Governor::publish() {
  decisions_ = pacer_.decide();
  ledger.set_terms(decisions_.terms);
  admission.note_decisions(decisions_);
  trigger_cause_.store(decisions_.trigger_cause, std::memory_order_relaxed);
  trigger_.set(decisions_.trigger_bytes);
  external_memory.trigger.set(decisions_.external_trigger_bytes);
  external_memory.limit.set(decisions_.external_limit_bytes);
  ready_floor_.set(decisions_.ready_floor);
  bytes_per_second_.set(decisions_.bytes_per_second);
  sustainable_.set(decisions_.sustainable_bytes_per_second);
}

}  // namespace tandem::detail
