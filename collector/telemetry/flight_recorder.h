#pragma once

// The flight recorder: the last few thousand things that the collector did, that threads waited
// for, and that the application named. Each of the three has a ring, so none crowds out another.
// The rings outlive every Heap, because some waits are outside any Scope. Recording is wait-free.

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "arch/linux/clock.h"

namespace tandem::detail {

inline constexpr std::size_t kRecordedEvents = 4096;  // in each ring

struct TraceEvent {
  // What `text` and `number` mean.
  enum class Kind : std::uint64_t {
    imposed_wait,    // its cause
    requested_wait,  // nothing
    cycle,           // its cause and its number
    step,            // nothing
    grace_period,    // the file and the line at which `holder` opened its Scope
    large_copy,      // why it failed, if it did, and its bytes
  };

  Kind kind;
  const char* name;
  const char* text = nullptr;
  std::uint64_t number = 0;
  std::int32_t holder = 0;
  std::int32_t thread = 0;
  arch::Time start{};  // NOLINT(readability-redundant-member-init): it may be left out
  arch::Time end = arch::Time::max();  // until it is over
};

// Records its own lifetime. It is in the ring from its start, so that a hang shows too.
class TracedSpan {
 public:
  TracedSpan() = default;  // records nothing
  explicit TracedSpan(const TraceEvent& event) noexcept { begin(event); }
  TracedSpan(const TracedSpan&) = delete;
  TracedSpan& operator=(const TracedSpan&) = delete;
  ~TracedSpan() {
    if (is_open()) finish();
  }

  void describe(const char* text, std::uint64_t number = 0, std::int32_t holder = 0) noexcept;
  void rename(const char* name) noexcept;

  // Ends it, and begins another of its kind.
  void go_on_to(const char* name) noexcept;

  // Ends it early, and returns its length.
  arch::Duration finish() noexcept;

 private:
  [[nodiscard]] bool is_open() const { return ticket_ != 0; }
  void begin(const TraceEvent& event);
  void publish();

  TraceEvent event_{};
  std::size_t ticket_ = 0;
};

// Keeps this much of a name.
inline constexpr std::size_t kSpanNameBytes = 63;
void record_application_span(std::string_view name, arch::Time start, arch::Time end) noexcept;

// The waits of the program's threads, in no order.
std::vector<TraceEvent> recorded_waits();

// Leaves out what was over before `since`.
void write_flight_record(std::ostream& out, arch::Time since);

}  // namespace tandem::detail
