#pragma once

// A span of the application's own, for Heap::write_trace() to show beside the collector's.

#include <array>
#include <chrono>
#include <cstddef>
#include <string_view>

#include "tandem/abi/version.h"

namespace tandem {

// Records its own lifetime as it ends, unless that is shorter than `shortest`. It works on any
// thread, in a Scope or outside, and never waits.
class TraceSpan {
 public:
  // Copies the first 63 bytes of `name`.
  explicit TraceSpan(std::string_view name, std::chrono::nanoseconds shortest = {}) noexcept;
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;
  ~TraceSpan();

 private:
  std::array<char, 63> name_{};
  std::size_t name_bytes_;
  std::chrono::nanoseconds shortest_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace tandem
