#include "tandem/trace_span.h"

#include "collector/telemetry/flight_recorder.h"

namespace tandem {

TraceSpan::TraceSpan(std::string_view name, std::chrono::nanoseconds shortest) noexcept
    : name_bytes_(name.copy(name_.data(), name_.size())),
      shortest_(shortest),
      start_(detail::arch::Clock::now()) {
  static_assert(sizeof name_ == detail::kSpanNameBytes);
}

TraceSpan::~TraceSpan() {
  const detail::arch::Time end = detail::arch::Clock::now();
  if (end - start_ < shortest_) return;
  detail::record_application_span({name_.data(), name_bytes_}, start_, end);
}

}  // namespace tandem
