#include "tandem/request_recorder.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <vector>

#include "collector/telemetry/flight_recorder.h"
#include "collector/telemetry/waits.h"

namespace tandem {

void RequestRecorder::add(std::chrono::nanoseconds total, std::chrono::nanoseconds waits) noexcept {
  waits = std::max({}, std::min(waits, total));
  times_.total.add_shared(total);
  times_.waits.add_shared(waits);
  times_.rest.add_shared(total - waits);
}

std::chrono::nanoseconds RequestRecorder::waited_by_this_thread() noexcept {
  return detail::TimedWait::total_of_this_thread();
}

RequestRecorder::Times RequestRecorder::times() const {
  return {times_.total.copy_shared(), times_.waits.copy_shared(), times_.rest.copy_shared()};
}

std::string RequestRecorder::plot_script() const {
  detail::PlotPanel panel{.title = "requests", .curves{}};
  panel.curves.push_back({"total", times_.total.copy_shared()});
  panel.curves.push_back({"waits for Tandem", times_.waits.copy_shared()});
  panel.curves.push_back({"the rest", times_.rest.copy_shared()});
  return detail::percentile_plot_script("Latency by the wall clock. A dot marks the maximum.",
                                        {&panel, 1});
}

std::optional<double> RequestRecorder::minimum_utilisation(std::chrono::nanoseconds window) const {
  if (window <= std::chrono::nanoseconds::zero()) {
    throw std::invalid_argument("tandem: minimum_utilisation() was given a window of " +
                                std::to_string(window.count()) + " ns; give a positive one");
  }
  std::vector<detail::TraceEvent> waits = detail::recorded_waits();
  std::ranges::sort(waits, {}, &detail::TraceEvent::start);
  const Clock::time_point now = Clock::now();
  std::map<int, std::vector<detail::Pause>> pauses_by_thread;
  for (const detail::TraceEvent& wait : waits) {
    if (wait.kind != detail::TraceEvent::Kind::imposed_wait) continue;
    std::vector<detail::Pause>& pauses = pauses_by_thread[wait.thread];
    // One wait may lie inside another.
    const auto free_from =
        pauses.empty() ? Clock::duration() : pauses.back().start + pauses.back().length;
    const auto start = std::max(wait.start - start_, free_from);
    const auto end = std::min(wait.end, now) - start_;
    if (start < end) pauses.push_back({start, end - start});
  }
  std::optional<double> least = detail::minimum_utilisation({}, now - start_, window);
  for (const auto& [thread, pauses] : pauses_by_thread) {
    least = std::min(least, detail::minimum_utilisation(pauses, now - start_, window));
  }
  return least;
}

}  // namespace tandem
