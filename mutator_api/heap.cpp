#include "tandem/heap.h"

#include <stdexcept>
#include <utility>

#include "collector/runtime/runtime.h"

namespace tandem {

Heap::Heap(const Options& options) : runtime_(detail::Runtime::start(options)) {}
Heap::~Heap() { detail::Runtime::stop(runtime_); }

void Heap::collect() { runtime_->collect(); }
void Heap::compact() { runtime_->compact(); }
void Heap::drain_finalizers() { runtime_->drain_finalizers(); }
Stats Heap::stats() const { return runtime_->stats(); }

Executor Heap::add_executor(Post post) {
  Executor executor;
  executor.index_ = static_cast<std::uint32_t>(runtime_->add_executor(std::move(post)));
  executor.heap_ = runtime_->number;
  return executor;
}

std::size_t Executor::checked_index() const {
  detail::require_scope("make_on()");
  if (heap_ != 0 && heap_ != detail::Runtime::current().number) {
    throw std::invalid_argument(
        "tandem: make_on() was given an Executor of an earlier Heap; add one to this Heap");
  }
  return index_;
}

}  // namespace tandem
