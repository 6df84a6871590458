#pragma once

// Runs the destructors that Finalization has found due, inside Scopes: on the finalizer thread, or
// in tasks that it posts to executors. No user code runs under its lock, or on the collector's
// thread.

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "collector/lifetime/dying_batch.h"
#include "collector/telemetry/reporter.h"
#include "tandem/abi/handles.h"
#include "tandem/options.h"

namespace tandem::detail {

class Finalizers {
 public:
  // Destructors of the Heap's own executor run on the finalizer thread if `heap_executor` is empty.
  Finalizers(const Reporter& reporter, Post heap_executor);
  Finalizers(const Finalizers&) = delete;
  Finalizers& operator=(const Finalizers&) = delete;
  ~Finalizers();

  // Throws std::length_error past the limit.
  ExecutorIndex add_executor(Post post);

  // Allocates nothing.
  void submit(DyingBatch& batch);

  // Returns when every batch submitted before the call is done, or its executor has dropped it.
  void drain();

  // For the collector, before a full trace. Returns when no destructor is due, or after `longest`.
  void let_catch_up(std::chrono::nanoseconds longest);

  // For the end of the Heap, when an executor may never run again: the finalizer thread does all.
  void dismiss_executors();

  // For exit(): no destructor starts once the program's statics have begun to go.
  void halt() { is_halted_.store(true, std::memory_order_relaxed); }

  // These three take no lock. The objects whose destructors are due, about how much of the heap
  // they take themselves, and how many destructors have run.
  [[nodiscard]] std::size_t pending() const { return pending_.get(); }
  [[nodiscard]] std::size_t pending_bytes() const { return pending_bytes_.get(); }
  [[nodiscard]] std::size_t finished() const { return finished_.get(); }

 private:
  // What a task may still hold after the Heap has gone.
  struct Shared {
    std::mutex mutex;
    Finalizers* owner = nullptr;  // null once the executors are dismissed
  };
  struct Destination {
    Post post;
    // Batches whose tasks it dropped or refused, linked by `next_ready`.
    DyingBatch* first_stranded = nullptr;
  };
  class Task;
  struct Drainer {
    std::uint64_t last_serial;
    std::size_t batches_left;
  };
  // The destructors that one task runs. They share a Scope.
  struct Slice {
    bool clears_members;
    std::size_t count = 0;
    std::optional<HandleScope> scope = std::nullopt;
  };
  using Lock = std::unique_lock<std::mutex>;

  void run();
  void post(DyingBatch& batch, Lock& lock);
  Destination& destination_of(const DyingBatch& batch);
  void run_slice(DyingBatch& batch, Lock& lock);
  void destroy_listed(DyingBatch& batch, Slice& slice) const;
  void destroy_unlisted(DyingBatch& batch, Slice& slice) const;
  bool destroy(Object* object, const TypeInfo& type, Slice& slice) const;
  void report_exception(std::string_view culprit, std::string_view name) const noexcept;
  void take_on(DyingBatch& batch);
  void make_ready(DyingBatch& batch);
  void stop_awaiting(const DyingBatch& batch);
  void strand(DyingBatch& batch);
  void retry_stranded(Destination& destination);

  const Reporter& reporter_;
  std::atomic<bool> is_halted_{false};  // guards no data
  Counter pending_;
  Counter pending_bytes_;
  Counter finished_;

  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  // Its mutex guards the rest.
  std::condition_variable changed_;
  std::condition_variable caught_up_;  // apart, so that each slice does not wake the collector
  std::deque<Destination> executors_;  // its elements stay in place
  DyingBatch* first_ready_ = nullptr;
  DyingBatch* last_ready_ = nullptr;
  std::unordered_map<std::uint64_t, DyingBatch*> posted_;  // by the number of their task
  std::vector<Drainer*> drainers_;
  std::uint64_t last_serial_ = 0;  // of batches and tasks alike
  std::size_t unfinished_batches_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tandem::detail
