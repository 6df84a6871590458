#include "tandem/heap.h"

#include <stdexcept>
#include <utility>

#include "collector/inspect/census.h"
#include "collector/inspect/prometheus.h"
#include "collector/runtime/runtime.h"
#include "collector/telemetry/flight_recorder.h"

namespace tandem {

Heap::Heap(const Options& options) : runtime_(detail::Runtime::start(options)) {}
Heap::~Heap() { detail::Runtime::stop(runtime_); }

void Heap::collect() { runtime_->collect(); }
void Heap::compact() { runtime_->compact(); }
void Heap::drain_finalizers() { runtime_->drain_finalizers(); }
void Heap::set_max_heap_bytes(std::size_t bytes) { runtime_->set_max_heap_bytes(bytes); }
Stats Heap::stats() const { return runtime_->stats(); }
std::string Heap::prometheus_text() const {
  return detail::prometheus_text_of(stats(), runtime_->parts.counters);
}
void Heap::write_trace(std::ostream& out) const {
  detail::write_flight_record(out, runtime_->started_at);
}
void Heap::write_allocation_profile(std::ostream& out) const { runtime_->parts.profile.write(out); }

// NOLINTBEGIN(readability-convert-member-functions-to-static): they need a Heap to exist
Census Heap::census() { return detail::take_census(); }
Path Heap::path_to_any(std::string_view type) { return detail::path_to_type(type); }
// NOLINTEND(readability-convert-member-functions-to-static)

Path Heap::path_to_result_of(const std::function<const void*()>& find) {
  return detail::path_to_object(find);
}

Executor Heap::add_executor(Post post) {
  Executor executor;
  executor.index_ = static_cast<std::uint32_t>(runtime_->add_executor(std::move(post)));
  executor.heap_ = runtime_->number;
  return executor;
}

std::size_t Executor::index_for(const detail::TypeInfo& type) const {
  detail::require_scope("make_on()");
  if (heap_ != 0 && heap_ != detail::Runtime::current().number) {
    throw std::invalid_argument(
        "tandem: make_on() was given an Executor of an earlier Heap; add one to this Heap");
  }
  if (type.destroy == nullptr) return 0;
  if (index_ != 0) detail::Runtime::current().parts.finalization.note_added_executor_of(type);
  return index_;
}

}  // namespace tandem
