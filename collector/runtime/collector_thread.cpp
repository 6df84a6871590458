#include "collector/runtime/collector_thread.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "arch/linux/thread.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/handle_pool.h"
#include "collector/pacing/cycle_signals.h"
#include "collector/runtime/long_scope.h"
#include "collector/telemetry/waits.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

// compact() may need several cycles, because in a full heap each makes room for the next to move
// more. It needs a limit, because a view that stays open spoils its body's copy in every cycle.
constexpr int kCompactionRounds = 12;

// At the end of a Heap, destructors may make new objects that have destructors.
constexpr std::size_t kFinalRounds = 16;

constexpr std::uint64_t kStressedJobsPerFull = 7;

constinit thread_local bool is_the_collector = false;

}  // namespace

// It lies on the stack of the thread that waits for it. It is no std::packaged_task, because with
// libc++ a host's ThreadSanitizer takes the deletion of that one's shared state for a race.
class CollectorThread::Errand {
 public:
  explicit Errand(const std::function<void()>& work) : work_(work) {}

  void run() {
    try {
      work_();
    } catch (...) {
      error_ = std::current_exception();
    }
    const std::lock_guard lock(mutex_);  // the waiter may destroy this as soon as it is unlocked
    is_done_ = true;
    done_.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    done_.wait(lock, [this] { return is_done_; });
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const std::function<void()>& work_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable done_;
  bool is_done_ = false;
};

CollectorThread::CollectorThread(Mechanisms& parts, CollectorPlan& plan, bool stress)
    : parts_(parts), plan_(plan), stress_(stress) {
  // The heap opens only if the thread starts, and the lock holds its first cycle until then.
  const std::lock_guard lock(mutex_);
  thread_ = arch::start_thread("tandem-collect", [this] { run(); });
  grace_periods.note_publication();
  current_phase.advance(Phase::Step::idle);
}

void CollectorThread::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  cpu_budget.waive();
  cycle_signals.bell.ring();
  thread_.join();
}

bool CollectorThread::is_this_thread() { return is_the_collector; }

void CollectorThread::run_and_wait(Job job) {
  const TimedWait timed(job == Job::compact ? Wait::compact : Wait::collect);
  std::unique_lock lock(mutex_);
  if (is_stopping_) return;
  wanted_ = std::max(wanted_, job);
  cycle_signals.bell.ring();
  job_finished_.wait(lock, [this, ours = jobs_started_ + 1] { return jobs_finished_ >= ours; });
}

bool CollectorThread::run_between_cycles(const std::function<void()>& errand) {
  const TimedWait timed(Wait::errand);
  std::unique_lock lock(mutex_);
  if (is_stopping_) return false;
  Errand ours(errand);
  errands_.push_back(&ours);
  lock.unlock();
  cycle_signals.bell.ring();
  ours.wait();
  return true;
}

// Runs only the errands that are waiting now, so that errands cannot starve the cycles.
void CollectorThread::run_errands(std::unique_lock<std::mutex>& lock) {
  const auto errands = std::exchange(errands_, {});
  lock.unlock();
  for (Errand* errand : errands) errand->run();
  lock.lock();
}

// Job::none means stop.
CollectorThread::Job CollectorThread::next_job() {
  for (;; cycle_signals.bell.wait()) {
    std::unique_lock lock(mutex_);
    run_errands(lock);
    if (is_stopping_ && errands_.empty() && wanted_ == Job::none) return Job::none;
    Job paced = Job::none;
    const auto consider = [&](Job job, CycleCause cause) {
      if (cause == CycleCause::none) return;
      paced = job;
      cause_ = stress_ ? CycleCause::stress : cause;
    };
    consider(Job::young, cycle_signals.take_young_request());
    if (stress_) {
      const bool is_full =
          jobs_started_ % kStressedJobsPerFull == 0 || plan_.young_collection() == nullptr;
      consider(is_full ? Job::collect : Job::young, CycleCause::stress);
    }
    consider(Job::collect, cycle_signals.requested());
    if (wanted_ != Job::none) cause_ = CycleCause::call;
    const Job job = std::max(std::exchange(wanted_, Job::none), heeds_pacer_ ? paced : Job::none);
    if (job != Job::none) {
      ++jobs_started_;
      return job;
    }
  }
}

void CollectorThread::run() {
  is_the_collector = true;
  parts_.governor.watch_this_thread();
  for (Job job{}; (job = next_job()) != Job::none;) {
    run_job(job);
    const std::lock_guard lock(mutex_);
    ++jobs_finished_;
    job_finished_.notify_all();
  }
  close_heap();
}

void CollectorThread::heed_pacer(bool heeds) {
  const std::lock_guard lock(mutex_);
  heeds_pacer_ = heeds;
  cycle_signals.bell.ring();
}

void CollectorThread::run_job(Job job) {
  // A region that is chosen to move gives out none of its holes. If LongScopes hold one object in
  // each, moving everything would choose them all in every cycle, and starve the program.
  const bool moves_all = stress_ && !parts_.governor.ledger.is_low_everywhere();
  const CycleGoal goal{.move = moves_all ? CycleGoal::Move::everything : CycleGoal::Move::what_pays,
                       .first_cycle = parts_.pool.cycle() + 1,
                       .cause = cause_};
  if (job == Job::compact) {
    compact();
    return;
  }
  if (job == Job::young) {
    Collection* young = plan_.young_collection();
    if (young == nullptr || cycle(*young, goal)) return;
  }
  full_cycle(goal);
}

// Waits for the Scopes that are open, which may still make objects. A round that leaves some
// objects for lack of scratch memory does not count.
void CollectorThread::destroy_all_objects() {
  grace_periods.wait();
  const std::size_t partial_before = parts_.finalization.partial_orderings();
  for (std::size_t round = 0;; ++round) {
    parts_.finalizers.drain();
    const std::size_t partial = parts_.finalization.partial_orderings() - partial_before;
    if (!parts_.finalization.has_objects() || round >= kFinalRounds + partial) return;
    cpu_budget.waive();
    full_cycle({.move = CycleGoal::Move::nothing, .dead = Dead::all, .cause = CycleCause::end});
  }
}

// This runs on the collector's thread, and not on the Heap's owner, whose own seccomp filter may
// refuse membarrier. At first any thread may open a Scope, since a destructor may be waiting for
// it. Those Scopes may make more objects, so the rest are destroyed once only destructors can open
// one.
void CollectorThread::close_heap() {
  // No LongScope begins a poll after this grace period. One that has begun will come back.
  grace_periods.wait();
  while (is_any_poll_under_way()) {
    full_cycle({.move = CycleGoal::Move::nothing, .cause = CycleCause::end});
  }
  destroy_all_objects();
  current_phase.start_closing();
  destroy_all_objects();
  current_phase.advance(Phase::Step::closed);
  grace_periods.wait();
  clear_all_handles();
}

void CollectorThread::compact() {
  const CycleGoal everything{.move = CycleGoal::Move::everything,
                             .first_cycle = parts_.pool.cycle() + 1,
                             .patience = BodyMover::Patience::lasting};
  Reclaimed reclaimed = full_cycle(everything);
  for (int round = 1; reclaimed.is_unfinished && round < kCompactionRounds; ++round) {
    reclaimed = full_cycle(everything);
  }
  if (reclaimed.evacuated_bytes != 0) full_cycle({.move = CycleGoal::Move::nothing});
  // One step stays, so that the next allocation takes no page fault.
  while (parts_.pool.ready_bytes() >= 2 * parts_.pool.step_bytes() &&
         parts_.pool.release_unless_kept()) {
    give_way();
  }
  while (parts_.pool.close_some()) give_way();
}

std::optional<Reclaimed> CollectorThread::cycle(Collection& collection, const CycleGoal& goal) {
  log_.begin_cycle();
  const std::optional<Reclaimed> reclaimed = run_cycle(parts_, collection, goal);
  if (!reclaimed) return reclaimed;
  log_.end_cycle(collection.is_full() ? "full" : "young", goal.cause);
  reach(Point::cycle_over);
  return reclaimed;
}

}  // namespace tandem::detail
