#include "collector/pacing/governor.h"

#include <utility>

#include "collector/pacing/cycle_signals.h"
#include "collector/pacing/external_memory.h"
#include "collector/threads/activity.h"
#include "collector/threads/cpu_budget.h"

namespace tandem::detail {

constinit ExternalMemory external_memory;

Governor::Governor(const RegionPool& pool, arch::Duration longest_admission_wait)
    : pool_(pool),
      admission_(longest_admission_wait),
      pacer_(pool.capacity_bytes()),
      observed_at_(arch::Clock::now()),
      last_cycle_end_(observed_at_) {
  close_nursery();
  publish();
}

void Governor::note_allocation(Mutator& mutator, std::size_t bytes, std::size_t spare_bytes) {
  note_mutator_cpu();
  const std::size_t in_pool = pool_.available_bytes(Taker::mutator);
  const AdmissionControl::Debt debt = admission_.charge(mutator, bytes, in_pool + spare_bytes);
  if (debt != AdmissionControl::Debt::none) cpu_budget.waive();
  const bool is_short = debt == AdmissionControl::Debt::for_shortage;
  if (is_short) short_allocations_.add();
  const std::size_t allocated = allocated_.add(bytes);
  if (allocated >= young_trigger_.get()) cycle_signals.request_young();
  if (allocated >= trigger_.get() || (is_short && !cycle_signals.is_sweep_coming())) {
    cycle_signals.request();
  }
  // Half of the floor, so that the pager is woken for several steps at once.
  const std::size_t ready = pool_.ready_bytes();
  if (ready < ready_floor_.get() / 2 && ready < in_pool) program_activity.bell.ring();
}

void Governor::note_failure(Mutator& mutator) {
  admission_.charge_failure(mutator);
  cpu_budget.waive();
  cycle_signals.request();
}

void Governor::begin_cycle(std::size_t spare_bytes) {
  const std::lock_guard lock(mutex_);
  const arch::Time now = arch::Clock::now();
  observe(now);
  const std::size_t allocated_before = std::exchange(allocated_at_cycle_start_, allocated_.get());
  const std::size_t added = saturating_subtract(allocated_at_cycle_start_, allocated_before);
  close_nursery();
  external_memory.added_since_cycle.set(0);
  // Or a program that outruns full cycles would never get the young ones that could keep up.
  const bool makes_way = plan_has_nursery_ && !is_growing_ && pacer_.is_outrun() &&
                         nursery_pacer_.is_due(pacer_.budget_beside_nursery());
  const std::size_t available = pool_.available_bytes(Taker::mutator);
  running_ = {.start = now,
              .start_cpu_time = arch::thread_cpu_time(),
              .used_bytes = saturating_subtract(pool_.used_bytes(), spare_bytes),
              .most_live_bytes = last_live_bytes_ + added,
              .paced_bytes = makes_way ? pacer_.reserve_before_nursery(available) : 0,
              .is_periodic = std::exchange(next_is_periodic_, false)};
  publish();
  // Whatever a Scope that is open now drops, this cycle sees. A later one notes its own activity.
  program_activity.forget();
  if (is_pager_idle_) program_activity.bell.ring();  // it watches for slow Scopes
  cycle_signals.announce_start();
}

void Governor::end_cycle(std::size_t spare_bytes, std::size_t live_bytes,
                         std::size_t evacuated_bytes) {
  const std::lock_guard lock(mutex_);
  const RunningCycle cycle = std::exchange(running_, std::nullopt).value_or(RunningCycle{});
  last_cycle_end_ = arch::Clock::now();
  observe(last_cycle_end_);
  const std::size_t retained = saturating_subtract(
      pool_.used_bytes(), spare_bytes + (allocated_.get() - allocated_at_cycle_start_));
  pacer_.observe_cycle({.wall_time = last_cycle_end_ - cycle.start,
                        .cpu_time = arch::thread_cpu_time() - cycle.start_cpu_time,
                        .capacity_bytes = pool_.capacity_bytes(),
                        .live_bytes = live_bytes,
                        .retained_bytes = retained,
                        .freed_bytes = saturating_subtract(cycle.used_bytes, retained),
                        .dead_bytes = saturating_subtract(cycle.most_live_bytes, live_bytes),
                        .evacuated_bytes = evacuated_bytes,
                        .was_periodic = cycle.is_periodic,
                        .was_short = short_allocations_.get() != 0});
  short_allocations_.set(0);
  is_growing_ = live_bytes / 5 * 4 > std::exchange(last_live_bytes_, live_bytes);
  if (is_growing_) nursery_pacer_.observe_growth();
  publish();
  // Evacuated regions need one more cycle, even if the program never runs again.
  if (evacuated_bytes != 0) program_activity.note();
}

std::size_t Governor::tolerated_waste(std::size_t live_bytes) {
  const std::lock_guard lock(mutex_);
  last_tolerance_ = {.live_bytes = live_bytes, .waste_bytes = pacer_.tolerated_waste(live_bytes)};
  return last_tolerance_.waste_bytes;
}

bool Governor::should_open_nursery() {
  const std::lock_guard lock(mutex_);
  plan_has_nursery_ = true;
  is_nursery_open_ = nursery_pacer_.should_open(pacer_.budget_beside_nursery());
  if (!is_nursery_open_) return false;
  allocated_at_young_start_ = allocated_.get();
  young_trigger_.set(allocated_at_young_start_ + nursery_pacer_.budget(pacer_));
  return true;
}

void Governor::begin_young_cycle() {
  const std::lock_guard lock(mutex_);
  young_trigger_.set(SIZE_MAX);
  const std::size_t before = std::exchange(allocated_at_young_start_, allocated_.get());
  nursery_bytes_ = allocated_at_young_start_ - before;
  young_start_cpu_time_ = arch::thread_cpu_time();
  if (is_pager_idle_) program_activity.bell.ring();  // it watches for slow Scopes
}

bool Governor::end_young_cycle(std::size_t surviving_bytes, std::size_t net_freed_bytes,
                               bool is_typical) {
  const std::lock_guard lock(mutex_);
  allocated_at_cycle_start_ += net_freed_bytes;
  observe(arch::Clock::now());
  const bool pays = !is_typical || nursery_pacer_.observe(
                                       {.cpu_time = arch::thread_cpu_time() - young_start_cpu_time_,
                                        .allocated_bytes = nursery_bytes_,
                                        .surviving_bytes = surviving_bytes});
  if (pays) young_trigger_.set(allocated_at_young_start_ + nursery_pacer_.budget(pacer_));
  is_nursery_open_ = pays;
  publish();
  return pays;
}

void Governor::close_nursery() {
  is_nursery_open_ = false;
  young_trigger_.set(SIZE_MAX);
}

void Governor::note_slot_log_overflow() {
  const std::lock_guard lock(mutex_);
  nursery_pacer_.observe_overflow();
}

Governor::Advice Governor::tick() {
  const std::lock_guard lock(mutex_);
  const arch::Time now = arch::Clock::now();
  observe(now);
  publish();
  // Waste that was tolerable while the program was busy needs another look now that it is not.
  if (!running_ && !pacer_.is_allocating() &&
      last_tolerance_.waste_bytes >
          pacer_.tolerated_waste(last_tolerance_.live_bytes) + kRegionBytes) {
    last_tolerance_ = {};
    program_activity.note();
  }
  const bool is_active = program_activity.was_seen();
  if (allocated_.get() >= trigger_.get()) {
    cycle_signals.request();
  } else if (is_active && !running_ && now - last_cycle_end_ >= pacer_.period()) {
    next_is_periodic_ = true;
    cycle_signals.request();
  }
  is_pager_idle_ = !is_active && !running_ && !pacer_.is_allocating();
  return {.ready_floor = pacer_.ready_floor(),
          .ready_ceiling = pacer_.ready_ceiling(pool_.used_bytes()),
          .is_idle = is_pager_idle_};
}

void Governor::observe(arch::Time now) {
  const std::size_t before = std::exchange(observed_bytes_, allocated_.get());
  pacer_.observe_allocation(observed_bytes_ - before, now - std::exchange(observed_at_, now));
}

void Governor::publish() {
  const std::size_t budget =
      is_nursery_open_ ? pacer_.budget_beside_nursery() : pacer_.allocation_budget();
  trigger_.set(running_ ? SIZE_MAX : allocated_at_cycle_start_ + budget);
  external_memory.budget.set(pacer_.external_budget(
      saturating_subtract(external_memory.total.get(), external_memory.added_since_cycle.get())));
  ready_floor_.set(pacer_.ready_floor());
  admission_.set_limits(pacer_.reserve(), running_ ? running_->paced_bytes : 0,
                        std::chrono::duration_cast<arch::Duration>(pacer_.expected_cycle_time()));
}

}  // namespace tandem::detail
