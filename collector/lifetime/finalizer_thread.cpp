#include "collector/lifetime/finalizer_thread.h"

#include <exception>
#include <stdexcept>
#include <string>

#include "arch/linux/thread.h"
#include "collector/threads/mutator.h"
#include "tandem/detail/scopes.h"

namespace tandem::detail {

FinalizerThread::FinalizerThread(const Reporter& reporter)
    : reporter_(reporter), thread_(arch::start_thread("tandem-finalize", [this] { run(); })) {}

FinalizerThread::~FinalizerThread() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void FinalizerThread::submit(DyingBatch& batch) {
  const std::lock_guard lock(mutex_);
  (first_queued_ == nullptr ? first_queued_ : last_queued_->next_queued) = &batch;
  last_queued_ = &batch;
  ++submitted_;
  changed_.notify_all();
}

void FinalizerThread::drain() {
  if (std::this_thread::get_id() == thread_.get_id()) {
    throw std::logic_error(
        "tandem: drain_finalizers() was called by a destructor, and would wait for itself; call it "
        "from another thread");
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this, due = submitted_] { return finished_ >= due; });
}

DyingBatch* FinalizerThread::next_batch() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return first_queued_ != nullptr || is_stopping_; });
  DyingBatch* batch = first_queued_;
  if (batch != nullptr) first_queued_ = batch->next_queued;
  return batch;
}

void FinalizerThread::run() {
  while (DyingBatch* batch = next_batch()) {
    for (Object* object : batch->objects) {
      if (!is_halted_.load(std::memory_order_relaxed) && !is_process_exiting()) destroy(object);
    }
    batch->is_done.store(true, std::memory_order_release);
    const std::lock_guard lock(mutex_);
    ++finished_;
    changed_.notify_all();
  }
}

void FinalizerThread::destroy(Object* object) const {
  const TypeInfo& type = header_of(object).peek().type();
  std::string failure;
  enter_scope(Admission::wait);
  try {
    type.destroy(object);
  } catch (const std::exception& error) {
    failure = std::string(": ") + error.what();
  } catch (...) {
    failure = " something that is not a std::exception";
  }
  leave_scope();
  if (!failure.empty())
    reporter_("the destructor of " + std::string(type.name) + " threw" + failure);
}

}  // namespace tandem::detail
