// The part of Finalizers that hands batches to executors, which may drop them or outlive the Heap.

#include <memory>
#include <utility>

#include "collector/lifetime/finalizers.h"
#include "collector/mutators/mutator.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

// All copies of a posted function share one Task, so its end shows that none of them can run any
// more.
class Finalizers::Task {
 public:
  Task(std::shared_ptr<Shared> shared, std::uint64_t number)
      : shared_(std::move(shared)), number_(number) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  ~Task() {
    if (is_orphaned_by_fork()) return;  // a thread that is gone may have the lock
    const Lock lock(shared_->mutex);
    if (DyingBatch* batch = take_batch()) shared_->owner->strand(*batch);
  }

  void run() const {
    if (is_orphaned_by_fork()) return;
    Lock lock(shared_->mutex);
    if (DyingBatch* batch = take_batch()) {
      Finalizers& owner = *shared_->owner;
      owner.retry_stranded(owner.destination_of(*batch));  // the executor works again
      owner.run_slice(*batch, lock);
    }
  }

 private:
  // Null the second time, and once the executors are dismissed.
  [[nodiscard]] DyingBatch* take_batch() const {
    if (shared_->owner == nullptr) return nullptr;
    const auto entry = shared_->owner->posted_.extract(number_);
    return entry ? entry.mapped() : nullptr;
  }

  const std::shared_ptr<Shared> shared_;
  const std::uint64_t number_;
};

Finalizers::Destination& Finalizers::destination_of(const DyingBatch& batch) {
  return executors_[batch.next_executor()];
}

void Finalizers::post(DyingBatch& batch, Lock& lock) {
  const Post& executor = destination_of(batch).post;
  std::shared_ptr<Task> task;
  try {
    task = std::make_shared<Task>(shared_, ++last_serial_);
    posted_.emplace(last_serial_, &batch);
    lock.unlock();
    executor([task] { task->run(); });
  } catch (...) {
    if (lock.owns_lock()) {  // malloc failed, and no task has the batch
      strand(batch);
      lock.unlock();
    }
    report_exception("posting a task to an executor", "");
  }
  task.reset();
  give_way();
  lock.lock();
}

// Sets aside a batch that its executor has dropped. Its destructors must not run elsewhere, and to
// post it again at once could go on for ever.
void Finalizers::strand(DyingBatch& batch) {
  batch.next_ready = std::exchange(destination_of(batch).first_stranded, &batch);
  stop_awaiting(batch);
}

void Finalizers::retry_stranded(Destination& destination) {
  for (DyingBatch*& first = destination.first_stranded; first != nullptr;) {
    take_on(*std::exchange(first, first->next_ready));
  }
}

}  // namespace tandem::detail
