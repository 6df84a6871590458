#include "collector/lifetime/finalizers.h"

#include <chrono>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "arch/linux/thread.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/mutator.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {
namespace {

// One task runs at most this many destructors, so that an event loop can serve others between.
constexpr std::size_t kDestructorsPerTask = 128;
// Clearing the Members of this many objects takes about as long.
constexpr std::size_t kClearingsPerScope = 2048;

// What a destroyed object referred to must not live on through it, even if a destructor has
// published it. The objects of a cycle keep their Members until the last of them is destroyed.
[[gnu::always_inline]] inline void clear_members(const DyingRecord& record) {
  record.for_each_slot([](Slot& slot) { slot.clear(); });
}

// In one of liburcu's grace periods, each end of a Scope wakes the collector, even if it waits for
// another thread. So a Scope that began during the present grace period serves a few destructors
// more.
bool is_renewal_due(std::size_t destructors_run) {
  constexpr std::size_t kDestructorsPerRenewal = 16;
  // Relaxed: a request that is seen late only costs time.
  return renewal_requests.load(std::memory_order_relaxed) != 0 &&
         (destructors_run % kDestructorsPerRenewal == 0 ||
          this_thread.mutator->scope_stamp.get() != grace_periods.sequence());
}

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
  pending_.add(batch.size());
  pending_bytes_.add(batch.size() * batch.mean_bytes);
  batch.next_due = batch.cycle_start = batch.objects.first;
  batch.first_kept.store(batch.cycle_start);
  take_on(batch);
}

void Finalizers::take_on(DyingBatch& batch) {
  batch.serial = ++last_serial_;
  ++unfinished_batches_;
  make_ready(batch);
}

void Finalizers::stop_awaiting(const DyingBatch& batch) {
  if (--unfinished_batches_ == 0) caught_up_.notify_one();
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
  if (runs_destructors) {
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

void Finalizers::let_catch_up(std::chrono::nanoseconds longest) {
  if (longest == std::chrono::nanoseconds::zero()) return;
  Lock lock(shared_->mutex);
  caught_up_.wait_for(lock, longest, [this] { return unfinished_batches_ == 0; });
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

// The Scope is renewed between two destructors if the collector is waiting. Returns false if the
// process is exiting, so that no destructor may start.
[[gnu::always_inline]] inline bool Finalizers::destroy(Object* object, const TypeInfo& type,
                                                       Slice& slice) const {
  const std::size_t earlier = slice.count++;
  if (is_halted_.load(std::memory_order_relaxed) || is_process_exiting()) return false;
  if (slice.scope && is_renewal_due(earlier)) slice.scope.reset();
  try {
    if (!slice.scope) [[unlikely]] {
      slice.scope.emplace();
      catch_every_store();  // even if an executor runs this inside its own Scope
    }
    object_in_destructor = object;
    type.destroy(object);
  } catch (...) {
    report_exception("the destructor of ", type.name);
  }
  return true;
}

// As far as they have one executor.
[[gnu::always_inline]] inline void Finalizers::destroy_listed(DyingBatch& batch,
                                                              Slice& slice) const {
  DyingCursor& next = batch.next_due;
  DyingCursor& kept = batch.cycle_start;
  const ExecutorIndex executor = executor_of(next.front());
  while (slice.count < kDestructorsPerTask && next.front() != nullptr) {
    Object* const object = next.front();
    const Header header = header_of(object).peek();
    if (header.length() != executor) break;
    const DyingRecord record(object, header.type());
    next.advance(record);
    // The ordering leaves kSeen on objects that the marker has not scanned. This plain store may
    // lose a hold or kHashed that another thread sets, which is harmless: such objects never move.
    if (header.has(Header::kSeen)) header_of(object).poke(header.without(Header::kSeen));
    if (!destroy(object, header.type(), slice) || record.has(DyingRecord::kCycleGoesOn)) continue;
    const bool clears_members = slice.clears_members && !record.has(DyingRecord::kKeepsMembers);
    const auto pass = [&](const DyingRecord& destroyed) {
      if (clears_members) clear_members(destroyed);
      kept.advance(destroyed);
    };
    // This cannot be left to a later task, which would wipe out what the executor's thread had
    // stored meanwhile. It needs no Scope, because `first_kept` still covers these objects.
    for (std::size_t passed = 1; kept.front() != object; ++passed) {
      pass(DyingRecord(kept.front()));
      if (passed % kClearingsPerScope != 0) continue;
      slice.scope.reset();
      give_way();
    }
    pass(record);
  }
  batch.first_kept.store(next.front() != nullptr ? kept : DyingCursor{});
}

[[gnu::always_inline]] inline void Finalizers::destroy_unlisted(DyingBatch& batch,
                                                                Slice& slice) const {
  if (!batch.unlisted) return;
  batch.unlisted->destroy_some(kDestructorsPerTask, batch.first_kept.heads[0],
                               [&](Object* object, Header header, const DyingRecord& record) {
                                 if (destroy(object, header.type(), slice) && slice.clears_members)
                                   clear_members(record);
                               });
  batch.first_kept.store({});
}

// Runs the next destructors, and passes the batch on.
void Finalizers::run_slice(DyingBatch& batch, Lock& lock) {
  // At the end of a Heap, later destructors can still reach destroyed objects through Roots.
  Slice slice{.clears_members = shared_->owner != nullptr};
  lock.unlock();
  const void* const outer_object = object_in_destructor;
  const bool ran_destructors = std::exchange(runs_destructors, true);
  if (batch.next_due.front() != nullptr) {
    destroy_listed(batch, slice);
  } else {
    destroy_unlisted(batch, slice);
  }
  slice.scope.reset();
  const std::size_t count = slice.count;
  runs_destructors = ran_destructors;
  object_in_destructor = outer_object;
  pending_.subtract(count);
  pending_bytes_.subtract(count * batch.mean_bytes);
  finished_.add(count);
  give_way();
  lock.lock();

  if (batch.next_due.front() != nullptr || batch.has_unlisted()) {
    make_ready(batch);
  } else {
    stop_awaiting(batch);
    batch.is_done.store(true, std::memory_order_release);
  }
}

void Finalizers::report_exception(std::string_view culprit, std::string_view name) const noexcept {
  try {
    reporter_(std::string(culprit).append(name) + describe_exception());
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is no memory, or nobody, to tell it with
  }
}

}  // namespace tandem::detail
