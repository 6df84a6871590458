#pragma once

// The Runtime is what stands behind a tandem::Heap. It owns the mechanisms, the plan and the
// threads, and the slow paths of inline code find all of those through it.

#include <atomic>
#include <memory>
#include <optional>

#include "collector/pacing/pager.h"
#include "collector/plans/plan.h"
#include "collector/runtime/collector_thread.h"
#include "collector/runtime/pressure.h"
#include "tandem/options.h"
#include "tandem/stats.h"

namespace tandem::detail {

class Runtime {
 public:
  // Throws if a Heap exists already, for a bad option, or if the OS refuses memory or threads.
  static Runtime* start(const Options& options);

  // Runs every destructor that is left, and frees everything. During exit() it leaves all that to
  // the kernel, since other threads may still be using the heap.
  static void stop(Runtime* runtime) noexcept;

  // For a thread inside a Scope: its latched phase shows that there is one, and keeps it alive.
  static Runtime& current() { return *current_; }

  // Whether ~Heap has begun. Relaxed: a thread that sees it late only polls once more.
  [[nodiscard]] bool is_ending() const { return is_ending_.load(std::memory_order_relaxed); }

  void collect();
  void compact();
  // For tests: one young cycle, if the plan has one to run; and whether any cycle may start
  // unasked.
  void collect_young() { collector_->run_and_wait(CollectorThread::Job::young); }
  void heed_pacer(bool heeds) { collector_->heed_pacer(heeds); }
  void drain_finalizers();
  // For a thread outside a Scope, which `operation` names in errors. See CollectorThread.
  static void run_between_cycles(const char* operation,
                                 const std::function<void(Runtime&)>& errand);
  ExecutorIndex add_executor(Post post);
  void set_max_heap_bytes(std::size_t bytes);
  [[nodiscard]] Stats stats() const;

  const std::uint32_t number;  // counts the process's Heaps from 1
  const Options options;       // as the Heap began; the pool has the cap in force
  const arch::Time started_at = arch::Clock::now();
  Mechanisms parts;
  const std::unique_ptr<CollectorPlan> plan;

 private:
  explicit Runtime(Options resolved);
  void abandon();

  static Runtime* current_;  // published by the phase

  const std::size_t table_bytes_ = parts.pool.committed_bytes();  // before any region is committed
  std::atomic<bool> is_ending_{false};
  std::optional<Pager> pager_;
  std::optional<PressureThread> pressure_;
  std::optional<CollectorThread> collector_;
};

}  // namespace tandem::detail
