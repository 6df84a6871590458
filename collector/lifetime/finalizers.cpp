#include "collector/lifetime/finalizers.h"

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "arch/linux/thread.h"
#include "collector/threads/mutator.h"
#include "tandem/detail/handles.h"

namespace tandem::detail {
namespace {

// One task runs at most this many destructors, so that an event loop can serve others between.
constexpr std::size_t kDestructorsPerTask = 128;

constinit thread_local bool is_finalizing = false;

// For a catch block.
std::string describe_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return std::string(" threw: ") + error.what();
  } catch (...) {
    return " threw something that is not a std::exception";
  }
}

}  // namespace

Finalizers::Finalizers(const Reporter& reporter, Post heap_executor) : reporter_(reporter) {
  shared_->owner = this;
  executors_.push_back({.post = std::move(heap_executor)});
  thread_ = arch::start_thread("tandem-finalize", [this] { run(); });
}

Finalizers::~Finalizers() {
  {
    const Lock lock(shared_->mutex);
    is_stopping_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

ExecutorIndex Finalizers::add_executor(Post post) {
  const Lock lock(shared_->mutex);
  if (executors_.size() == kMaxExecutors) {
    throw std::length_error(
        "tandem: a Heap has at most 65,534 executors; add one for each thread or event loop, not "
        "for each object");
  }
  executors_.push_back({.post = std::move(post)});
  return executors_.size() - 1;
}

void Finalizers::submit(DyingBatch& batch) {
  const Lock lock(shared_->mutex);
  pending_.add(batch.objects.size());
  take_on(batch);
}

void Finalizers::take_on(DyingBatch& batch) {
  batch.serial = ++last_serial_;
  ++unfinished_batches_;
  make_ready(batch);
}

void Finalizers::stop_awaiting(const DyingBatch& batch) {
  --unfinished_batches_;
  for (Drainer* drainer : drainers_) {
    if (batch.serial <= drainer->last_serial) --drainer->batches_left;
  }
  changed_.notify_all();
}

void Finalizers::make_ready(DyingBatch& batch) {
  batch.next_ready = nullptr;
  (first_ready_ == nullptr ? first_ready_ : last_ready_->next_ready) = &batch;
  last_ready_ = &batch;
  changed_.notify_all();
}

void Finalizers::drain() {
  if (is_finalizing) {
    throw std::logic_error(
        "tandem: drain_finalizers() was called by a destructor, and would wait for itself; call it "
        "from another thread");
  }
  Lock lock(shared_->mutex);
  for (Destination& destination : executors_) retry_stranded(destination);
  Drainer drainer{.last_serial = last_serial_, .batches_left = unfinished_batches_};
  drainers_.push_back(&drainer);
  changed_.wait(lock, [&] { return drainer.batches_left == 0; });
  std::erase(drainers_, &drainer);
}

void Finalizers::dismiss_executors() {
  const Lock lock(shared_->mutex);
  shared_->owner = nullptr;
  for (const auto& [task, batch] : posted_) make_ready(*batch);
  posted_.clear();
  for (Destination& destination : executors_) retry_stranded(destination);
}

void Finalizers::run() {
  Lock lock(shared_->mutex);
  for (;;) {
    changed_.wait(lock, [this] { return first_ready_ != nullptr || is_stopping_; });
    if (first_ready_ == nullptr) return;
    DyingBatch& batch = *std::exchange(first_ready_, first_ready_->next_ready);
    const bool is_exiting = is_halted_.load(std::memory_order_relaxed) || is_process_exiting();
    if (destination_of(batch).post && shared_->owner != nullptr && !is_exiting) {
      post(batch, lock);
    } else {
      run_slice(batch, lock);
    }
  }
}

// Runs the next destructors that have one executor, and passes the batch on.
void Finalizers::run_slice(DyingBatch& batch, Lock& lock) {
  lock.unlock();
  const auto next_object = [&] { return batch.objects[batch.destroyed].object; };
  const ExecutorIndex executor = executor_of(next_object());
  const std::size_t end = std::min(batch.objects.size(), batch.destroyed + kDestructorsPerTask);
  for (; batch.destroyed < end && executor_of(next_object()) == executor; ++batch.destroyed) {
    if (!is_halted_.load(std::memory_order_relaxed) && !is_process_exiting())
      destroy(next_object());
    pending_.subtract(1);
  }
  lock.lock();

  if (batch.destroyed < batch.objects.size()) {
    make_ready(batch);
    return;
  }
  stop_awaiting(batch);
  batch.is_done.store(true, std::memory_order_release);
}

void Finalizers::destroy(Object* object) const {
  const TypeInfo& type = header_of(object).peek().type();
  const bool was_finalizing = std::exchange(is_finalizing, true);
  try {
    const HandleScope scope;
    type.destroy(object);
  } catch (...) {
    report_exception("the destructor of ", type.name);
  }
  is_finalizing = was_finalizing;
}

void Finalizers::report_exception(std::string_view culprit, std::string_view name) const noexcept {
  try {
    reporter_(std::string(culprit).append(name) + describe_exception());
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is no memory, or nobody, to tell it with
  }
}

}  // namespace tandem::detail
