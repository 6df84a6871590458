#include "collector/runtime/runtime.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <system_error>

#include "collector/mutators/activity.h"
#include "collector/mutators/rcu.h"
#include "collector/pacing/external_memory.h"
#include "collector/runtime/resolve_options.h"
#include "collector/support/invariant.h"
#include "collector/telemetry/wait_histogram.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

// Acquire and release order one Heap's end before the next one's start.
constinit std::atomic<bool> heap_exists{false};
constinit std::uint32_t heaps_started = 0;  // written by whoever has set that

void require_collector(const char* operation) {
  if (is_orphaned_by_fork()) {
    throw std::logic_error(std::string("tandem: ") + operation +
                           " cannot work in the child of a fork(), which has no collector; call "
                           "exec first, or fork before Tandem is used");
  }
}

void require_may_wait(const char* operation) {
  require_collector(operation);
  if (this_thread.scope_depth != 0) {
    throw std::logic_error(
        std::string("tandem: ") + operation +
        " was called inside a Scope, and would wait for that Scope for ever; end "
        "it first, or use tandem::Unscoped");
  }
  if (CollectorThread::is_this_thread()) {
    throw std::logic_error(std::string("tandem: ") + operation +
                           " was called on the collector's thread, and would wait for itself; call "
                           "it from another thread");
  }
  if (rcu::is_reading()) {
    throw std::logic_error(std::string("tandem: ") + operation +
                           " was called inside a liburcu read section, and would wait for it for "
                           "ever; call urcu_memb_read_unlock() first");
  }
}

}  // namespace

constinit Runtime* Runtime::current_ = nullptr;

Runtime::Runtime(Options resolved)
    : number(++heaps_started),
      options(std::move(resolved)),
      parts(options),
      plan(make_plan(parts, options)) {
  stress_is_on.store(options.stress, std::memory_order_relaxed);
  rcu::adapt_to_sandbox();
  program_activity.forget();
  clear_wait_histograms();
  cpu_budget.reset(options.collector_cpu_budget);
  const bool keeps_all = options.keep_resident || options.lock_memory;
  parts.pool.set_residency({.prefault_bytes = options.prefault_bytes,
                            .kept_bytes = keeps_all ? kLargestHeapBytes : options.prefault_bytes,
                            .is_locked = options.lock_memory});
  pager_.emplace(parts.pool, parts.governor, parts.reporter, options.slow_scope_threshold);
  if (options.on_pressure) pressure_.emplace(parts.governor, parts.reporter, options.on_pressure);
  current_ = this;
  collector_.emplace(parts, *plan, options.stress);
  if (options.stress) renewal_requests.fetch_add(1, std::memory_order_relaxed);
}

Runtime* Runtime::start(const Options& options) {
  require_collector("a Heap");
  Options resolved = resolve_options(options);
  const std::size_t cap = resolved.max_heap_ceiling_bytes;
  watch_for_exit_and_fork();
  // A Heap on main()'s stack is never destroyed by exit(), but the statics that destructors use
  // are.
  [[maybe_unused]] static const int registered = std::atexit([] {
    if (current_ != nullptr) current_->abandon();
  });

  if (heap_exists.exchange(true, std::memory_order_acquire)) {
    throw std::logic_error(
        "tandem: this process has a Heap already; share that one, or destroy it first");
  }
  try {
    arch::set_policy_of_new_threads({.cpus = resolved.collector_cpus,
                                     .nice = resolved.collector_nice,
                                     .realtime_priority = resolved.collector_realtime_priority});
    return new Runtime(std::move(resolved));
  } catch (const NoRoomForSideMemory&) {
    current_ = nullptr;
    heap_exists.store(false, std::memory_order_release);
    throw std::invalid_argument(
        "tandem: the collector's own tables do not fit in max_heap_bytes (TANDEM_MAX_HEAP_BYTES); "
        "raise it, or ask for fewer workers");
  } catch (const std::bad_alloc&) {
    current_ = nullptr;
    heap_exists.store(false, std::memory_order_release);
    throw std::system_error(std::make_error_code(std::errc::not_enough_memory),
                            "tandem: the kernel refused the address space for a heap of " +
                                std::to_string(cap) +
                                " bytes; lower max_heap_bytes and its ceiling, or raise ulimit -v "
                                "(and, after mlockall, ulimit -l)");
  } catch (...) {
    current_ = nullptr;
    heap_exists.store(false, std::memory_order_release);
    throw;
  }
}

void Runtime::stop(Runtime* runtime) noexcept {
  if (is_orphaned_by_fork() || is_thread_exiting()) {
    runtime->abandon();
    return;
  }
  if (rcu::is_reading()) {
    fail("the Heap was destroyed inside a Scope or a liburcu read section; end that first");
  }
  runtime->pressure_.reset();
  runtime->is_ending_.store(true, std::memory_order_relaxed);
  runtime->parts.governor.admission.close();
  runtime->parts.finalizers.dismiss_executors();
  runtime->collector_->stop();
  if (runtime->options.stress) renewal_requests.fetch_sub(1, std::memory_order_relaxed);
  current_ = nullptr;
  delete runtime;
  heap_exists.store(false, std::memory_order_release);
}

void Runtime::abandon() {
  parts.finalizers.halt();
  if (pressure_) pressure_->halt();
  sanitizer::add_leak_roots(parts.pool.touched_memory());
}

void Runtime::collect() {
  require_may_wait("collect()");
  collector_->run_and_wait(CollectorThread::Job::collect);
}

void Runtime::compact() {
  require_may_wait("compact()");
  collector_->run_and_wait(CollectorThread::Job::compact);
}

void Runtime::drain_finalizers() {
  require_may_wait("drain_finalizers()");
  const TimedWait timed(Wait::drain);
  parts.finalizers.drain();
}

void Runtime::run_between_cycles(const char* operation,
                                 const std::function<void(Runtime&)>& errand) {
  require_may_wait(operation);
  if (current_phase.load().step() == Phase::Step::closed) {
    throw std::logic_error(std::string("tandem: ") + operation +
                           " needs a Heap; create a tandem::Heap first");
  }
  if (!current().collector_->run_between_cycles([&] { errand(current()); })) {
    throw std::logic_error(std::string("tandem: ") + operation +
                           " was called while the Heap is ending; call it before ~Heap");
  }
}

ExecutorIndex Runtime::add_executor(Post post) {
  require_collector("add_executor()");
  if (this_thread.scope_depth != 0) {
    throw std::logic_error(
        "tandem: add_executor() takes a lock, and was called inside a Scope; end it first, or use "
        "tandem::Unscoped");
  }
  if (!post) {
    throw std::invalid_argument(
        "tandem: add_executor() was given an empty function; give one that queues a task");
  }
  return parts.finalizers.add_executor(std::move(post));
}

void Runtime::set_max_heap_bytes(std::size_t bytes) {
  // The collector's tables were sized as the Heap began, and they must leave half of the cap.
  const std::size_t tables = table_bytes_ + (parts.pool.touched_regions() * sizeof(Region));
  const std::size_t least = std::clamp(2 * tables, kSmallestHeapBytes, options.max_heap_bytes);
  const std::string given = "tandem: set_max_heap_bytes() was given " + std::to_string(bytes);
  if (bytes < least) {
    throw std::invalid_argument(given + ", which is too small for this Heap; give at least " +
                                std::to_string(least));
  }
  if (bytes > options.max_heap_ceiling_bytes) {
    throw std::invalid_argument(
        given + ", which is above the ceiling of " +
        std::to_string(options.max_heap_ceiling_bytes) +
        "; start the Heap with a higher max_heap_ceiling_bytes (TANDEM_MAX_HEAP_CEILING_BYTES)");
  }
  parts.pool.set_cap(bytes);
  program_activity.note();  // the pager passes the new capacity on to the pacer
}

Stats Runtime::stats() const {
  const Counters& counters = parts.counters;
  return {.cycles = counters.cycles.get(),
          .live_bytes = counters.live_bytes.get(),
          .committed_bytes = parts.pool.committed_bytes(),
          .objects_moved = counters.objects_moved.get(),
          .large_objects_moved = counters.large_objects_moved.get(),
          .history_entries = counters.history_entries.get(),
          .fromspace_stores = counters.fromspace_stores.get(),
          .brake_waits = counters.brake_waits.get(),
          .admission_waits = counters.admission_waits.get(),
          .spoiled_copies = counters.spoiled_copies.get(),
          .mutator_commits = parts.pool.mutator_commits(),
          .allocated_bytes = parts.governor.allocated_bytes(),
          .max_heap_bytes = parts.pool.cap_bytes(),
          .external_bytes = external_memory.total.get(),
          .finalizers_pending = parts.finalizers.pending(),
          .young_cycles = counters.young_cycles.get(),
          .allocation_failures = counters.allocation_failures.get() + parts.pool.refused_handles(),
          .allocated_bytes_per_second = parts.governor.bytes_per_second(),
          .sustainable_bytes_per_second = parts.governor.sustainable_bytes_per_second()};
}

}  // namespace tandem::detail
