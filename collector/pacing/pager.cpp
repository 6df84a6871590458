#include "collector/pacing/pager.h"

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "arch/linux/thread.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/grace_periods.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {
namespace {

constexpr std::chrono::milliseconds kTick{50};
// If the pager has not run for this long, the process was probably stopped.
constexpr auto kLongestAbsence = 4 * kTick;

constexpr std::chrono::microseconds kTickForWaiters{500};

// A thread that leaves the line may take its lock again at once, and be back in line within 20 us.
// A sleeper that is woken on an idle core comes too late for that, time after time. One that finds
// no idle core displaces a running thread, and so gets the lock. The pager therefore stays awake
// until a tick after the thread has left, unless there is time to sleep for a tick first.
void occupy_core_for_lock_holder(arch::Duration leaves_in) {
  if (leaves_in > 3 * kTickForWaiters / 2) return;
  const arch::Duration end = arch::thread_cpu_time() + leaves_in + kTickForWaiters;
  while (arch::thread_cpu_time() < end) {
  }
}

}  // namespace

Pager::Pager(RegionPool& pool, Governor& governor, const Reporter& reporter,
             arch::Duration slow_scope_threshold)
    : pool_(pool),
      governor_(governor),
      reporter_(reporter),
      slow_scope_threshold_(slow_scope_threshold) {
  // The first allocation finds memory waiting, too.
  pool_.commit_some();
  thread_ = arch::start_thread("tandem-pager", [this] { run(); });
}

Pager::~Pager() {
  is_stopping_.store(true, std::memory_order_relaxed);
  program_activity.bell.ring();
  thread_.join();
}

void Pager::run() {
  arch::Time aged_at = arch::Clock::now();
  while (!is_stopping_.load(std::memory_order_relaxed)) {
    avoid_mutator_cpus();
    if (const arch::Time now = arch::Clock::now(); now - aged_at >= kTick) {
      age_mutator_cpus();
      aged_at = now;
    }
    const Governor::Advice advice = governor_.tick();
    occupy_core_for_lock_holder(advice.lock_holder_leaves_in);
    try {
      report_slow_scopes();
      report_refusals();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only a report is lost
    }
    if (adjust_memory(advice)) {
      give_way();
      continue;
    }
    program_activity.bell.wait(advice.has_waiters ? kTickForWaiters
                               : advice.is_idle   ? std::nullopt
                                                  : std::optional<arch::Duration>(kTick));
  }
}

// Returns false if there was nothing to do.
bool Pager::adjust_memory(const Governor::Advice& advice) {
  const std::size_t ready = pool_.ready_bytes();
  if (pool_.is_over_cap()) return pool_.release_some() || pool_.close_some();
  const bool has_too_much = ready > advice.ready_ceiling + pool_.step_bytes();
  if (has_too_much) give_way();  // a release may take a whole quantum, so it waits out a rest
  const bool has_adjusted = has_too_much ? pool_.release_unless_kept()
                                         : ready < advice.ready_floor && pool_.commit_some();
  return has_adjusted || pool_.close_some();
}

void Pager::report_refusals() {
  if (pool_.lock_failures() != 0 && !std::exchange(reported_lock_failure_, true)) {
    reporter_(
        "the kernel refused to lock part of the heap, which may now be swapped; raise "
        "RLIMIT_MEMLOCK (ulimit -l) to cover max_heap_bytes and all else that the process locks");
  }
  if (pool_.open_failures() != 0 && !std::exchange(reported_open_failure_, true)) {
    reporter_("the kernel refused the heap more memory at " +
              std::to_string(pool_.committed_bytes()) +
              " bytes, so allocations may fail below the cap; lower max_heap_bytes, or raise "
              "ulimit -d, the system's commit limit or vm.max_map_count");
  }
}

// A grace period that uses liburcu may also wait for a Scope that opened after it began, so the
// watch goes on.
void Pager::report_slow_scopes() {
  const arch::Time start = grace_periods.waiting_since();
  const arch::Time now = arch::Clock::now();
  const arch::Time looked_at = std::exchange(looked_at_, now);
  if (start == arch::Time::max()) return;
  grace_periods.note_holder();
  if (start != watch_.grace_period_start) {
    watch_ = {.grace_period_start = start, .since = start, .until = grace_periods.sequence()};
  }
  // No Scope can end under SIGSTOP, a debugger or a frozen cgroup, so that time is nobody's fault.
  if (now - looked_at > kLongestAbsence) watch_.since += now - std::max(looked_at, watch_.since);
  const arch::Duration waited = now - watch_.since;
  if (waited < slow_scope_threshold_) return;
  const auto threads = grace_periods.stragglers(watch_.from, watch_.until);
  if (grace_periods.waiting_since() != start) return;
  watch_.from = std::exchange(watch_.until, grace_periods.advance_sequence());
  watch_.since = arch::Clock::now();

  const std::string duration = std::to_string(waited / std::chrono::milliseconds(1)) + " ms";
  for (const auto& [thread, place] : threads) {
    reporter_(thread + " has stayed in one Scope for over " + duration +
              (place.empty() ? "" : " (opened at " + place + ")") +
              ", and no memory is reclaimed until it leaves; use safepoint() in long work, and "
              "Unscoped to block");
  }
}

}  // namespace tandem::detail
