#include "tandem/heap.h"

#include "collector/runtime/runtime.h"

namespace tandem {

Heap::Heap(const Options& options) : runtime_(detail::Runtime::start(options)) {}
Heap::~Heap() { detail::Runtime::stop(runtime_); }

void Heap::collect() { runtime_->collect(); }
void Heap::compact() { runtime_->compact(); }
void Heap::drain_finalizers() { runtime_->drain_finalizers(); }
Stats Heap::stats() const { return runtime_->stats(); }

}  // namespace tandem
