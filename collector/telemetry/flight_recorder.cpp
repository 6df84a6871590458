#include "collector/telemetry/flight_recorder.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "arch/linux/loader.h"
#include "arch/linux/thread.h"
#include "collector/telemetry/event_ring.h"
#include "collector/telemetry/formats.h"

namespace tandem::detail {
namespace {

struct ApplicationSpan {
  arch::Time start;
  arch::Time end;
  std::int64_t thread;
  std::array<char, kSpanNameBytes> name;
  std::uint8_t name_bytes;
};

constinit EventRing<TraceEvent, kRecordedEvents> collector_events;
constinit EventRing<TraceEvent, kRecordedEvents> wait_events;
constinit EventRing<ApplicationSpan, kRecordedEvents> application_spans;

bool is_wait(const TraceEvent& event) {
  return event.kind == TraceEvent::Kind::imposed_wait ||
         event.kind == TraceEvent::Kind::requested_wait;
}

// The id costs a system call, so each thread asks once, and again in the child of a fork().
constinit thread_local arch::ThreadId known_thread_id = 0;

[[gnu::constructor]] void forget_thread_id_at_fork() {
  arch::after_fork_in_child([] { known_thread_id = 0; });
}

arch::ThreadId traced_thread() {
  if (known_thread_id == 0) known_thread_id = arch::this_thread_id();
  return known_thread_id;
}

void add_holder(TraceRow& row, const TraceEvent& event) {
  row.arguments["held_by_thread"] = static_cast<std::uint64_t>(event.holder);
  // The Scope may have been in a plug-in that has gone since.
  const std::string file = arch::literal_if_loaded(event.text);
  if (!file.empty()) row.arguments["scope"] = file + ":" + std::to_string(event.number);
}

TraceRow trace_row_of(const TraceEvent& event, arch::Time now) {
  TraceRow row{.category = is_wait(event) ? "tandem.wait" : "tandem.collector",
               .name = event.name,
               .thread = event.thread,
               .start = event.start.time_since_epoch(),
               .end = std::min(event.end, now).time_since_epoch(),
               .arguments{}};
  if (event.end == arch::Time::max()) row.arguments["state"] = "unfinished";
  switch (event.kind) {
    case TraceEvent::Kind::cycle: row.arguments["number"] = event.number; [[fallthrough]];
    case TraceEvent::Kind::imposed_wait:
      if (event.text != nullptr) row.arguments["cause"] = event.text;
      break;
    case TraceEvent::Kind::grace_period:
      if (event.holder != 0) add_holder(row, event);
      break;
    case TraceEvent::Kind::large_copy:
      row.arguments["bytes"] = event.number;
      if (event.text != nullptr) row.arguments["failure"] = event.text;
      break;
    case TraceEvent::Kind::requested_wait:
    case TraceEvent::Kind::step: break;
  }
  return row;
}

}  // namespace

void TracedSpan::begin(const TraceEvent& event) {
  event_ = event;
  event_.thread = traced_thread();
  event_.start = arch::Clock::now();
  ticket_ = (is_wait(event_) ? wait_events : collector_events).add(event_);
}

void TracedSpan::publish() {
  if (!is_open()) return;
  ticket_ = (is_wait(event_) ? wait_events : collector_events).replace(ticket_, event_);
}

void TracedSpan::describe(const char* text, std::uint64_t number, std::int32_t holder) noexcept {
  event_.text = text;
  event_.number = number;
  event_.holder = holder;
  publish();
}

void TracedSpan::rename(const char* name) noexcept {
  event_.name = name;
  publish();
}

void TracedSpan::go_on_to(const char* name) noexcept {
  finish();
  begin({.kind = event_.kind, .name = name});
}

arch::Duration TracedSpan::finish() noexcept {
  event_.end = arch::Clock::now();
  publish();
  ticket_ = 0;
  return event_.end - event_.start;
}

void record_application_span(std::string_view name, arch::Time start, arch::Time end) noexcept {
  ApplicationSpan span{
      .start = start, .end = end, .thread = traced_thread(), .name{}, .name_bytes = 0};
  span.name_bytes = static_cast<std::uint8_t>(name.copy(span.name.data(), span.name.size()));
  application_spans.add(span);
}

std::vector<TraceEvent> recorded_waits() { return wait_events.read(); }

void write_flight_record(std::ostream& out, arch::Time since) {
  // An event that ends during the reading may be seen as unfinished, inside one that is seen to
  // have ended. So all are cut off at a time before the reading.
  const arch::Time now = arch::Clock::now();
  std::vector<TraceRow> rows;
  for (const auto* ring : {&collector_events, &wait_events}) {
    for (const TraceEvent& event : ring->read()) {
      if (event.start <= now && event.end >= since) rows.push_back(trace_row_of(event, now));
    }
  }
  for (const ApplicationSpan& span : application_spans.read()) {
    if (span.start > now || span.end < since) continue;
    rows.push_back({.category = "application",
                    .name = std::string(span.name.data(), span.name_bytes),
                    .thread = static_cast<int>(span.thread),
                    .start = span.start.time_since_epoch(),
                    .end = std::min(span.end, now).time_since_epoch(),
                    .arguments{}});
  }
  // Each comes before those that it encloses.
  std::ranges::sort(rows, {}, [](const TraceRow& row) { return std::pair(row.start, -row.end); });

  std::map<int, std::string> names;
  const auto name_of = [&](int thread) {
    if (!names.contains(thread)) names[thread] = arch::thread_name(thread);
    return names[thread];
  };
  for (TraceRow& row : rows) {
    name_of(row.thread);
    if (const auto holder = row.arguments.find("held_by_thread"); holder != row.arguments.end()) {
      std::string name = name_of(static_cast<int>(std::get<std::uint64_t>(holder->second)));
      if (!name.empty()) row.arguments["held_by"] = std::move(name);
    }
  }
  std::erase_if(names, [](const auto& entry) { return entry.second.empty(); });
  write_chrome_trace(out, rows, names);
}

}  // namespace tandem::detail
