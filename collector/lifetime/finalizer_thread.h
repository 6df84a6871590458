#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>

#include "collector/heap/reporter.h"
#include "collector/heap/side_memory.h"
#include "tandem/detail/header.h"
#include "tandem/detail/slot.h"

namespace tandem::detail {

// The objects with destructors that one trace found dead. They and all that they reach stay alive,
// and they stay in place, until the last destructor has run.
struct DyingBatch {
  SideVector<Object*> objects;
  // Their Members, found once, because `visit` must not run beside a destructor or after it.
  SideVector<const Slot*> slots;
  // The finalizer thread sets it with release, as its last use of the batch.
  std::atomic<bool> is_done{false};
  DyingBatch* next_queued = nullptr;
};

// Runs destructors, each in a Scope of its own. No mutator takes its lock inside a Scope.
class FinalizerThread {
 public:
  explicit FinalizerThread(const Reporter& reporter);
  FinalizerThread(const FinalizerThread&) = delete;
  FinalizerThread& operator=(const FinalizerThread&) = delete;
  ~FinalizerThread();

  void submit(DyingBatch& batch);

  // Returns when every batch submitted before the call is done.
  void drain();

  // For exit(): no destructor starts once the program's statics have begun to go.
  void halt() { is_halted_.store(true, std::memory_order_relaxed); }

 private:
  void run();
  DyingBatch* next_batch();
  void destroy(Object* object) const;

  const Reporter& reporter_;
  std::atomic<bool> is_halted_{false};  // guards no data
  std::mutex mutex_;
  std::condition_variable changed_;
  DyingBatch* first_queued_ = nullptr;
  DyingBatch* last_queued_ = nullptr;
  std::size_t submitted_ = 0;
  std::size_t finished_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tandem::detail
