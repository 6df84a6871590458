#include "collector/runtime/cycle_log.h"

#include <string>
#include <utility>

#include "collector/runtime/runtime.h"
#include "collector/telemetry/wait_histogram.h"

namespace tandem::detail {

CycleLog::Clocks CycleLog::Clocks::read() {
  return {arch::Clock::now(), arch::thread_cpu_time(), histogram_of(Wait::grace_period).total()};
}

void CycleLog::begin_cycle() {
  if (Runtime::current().options.cycle_log) start_ = Clocks::read();
}

void CycleLog::end_cycle(std::string_view kind, CycleCause cause) {
  const Runtime& runtime = Runtime::current();
  if (!runtime.options.cycle_log) return;
  const Clocks end = Clocks::read();
  const Stats now = runtime.stats();
  const Stats last = std::exchange(last_line_, now);

  std::string line = "tandem: cycle=" + std::to_string(now.cycles) + " kind=" + std::string(kind);
  const auto add = [&line](std::string_view key, auto value) {
    line.append(" ").append(key).append("=").append(std::to_string(value));
  };
  constexpr std::chrono::microseconds kUnit{1};
  add("wall_us", (end.wall - start_.wall) / kUnit);
  add("cpu_us", (end.cpu - start_.cpu) / kUnit);
  add("grace_us", (end.in_grace_periods - start_.in_grace_periods) / kUnit);
  add("live_bytes", now.live_bytes);
  add("committed_bytes", now.committed_bytes);
  add("allocated_bytes", now.allocated_bytes - last.allocated_bytes);
  add("objects_moved", now.objects_moved - last.objects_moved);
  add("large_objects_moved", now.large_objects_moved - last.large_objects_moved);
  add("admission_waits", now.admission_waits - last.admission_waits);
  add("brake_waits", now.brake_waits - last.brake_waits);
  add("mutator_commits", now.mutator_commits - last.mutator_commits);
  line.append(" cause=").append(CycleCauses::name_of(cause));
  add("sustainable_bytes_per_second", now.sustainable_bytes_per_second);
  const std::size_t nested = runtime.parts.counters.nested_cycles.get();
  if (const std::size_t count = nested - std::exchange(logged_nested_cycles_, nested)) {
    add("nested_cycles", count);
  }
  WaitCauses::for_each([&](WaitCause why) {
    const std::size_t waits = runtime.parts.counters.wait_causes.of(why) - logged_waits_.of(why);
    logged_waits_.add(why, waits);
    if (waits != 0) add(std::string(WaitCauses::name_of(why)) + "_waits", waits);
  });
  runtime.parts.reporter.guard("the cycle_log function", [&] { runtime.options.cycle_log(line); });
}

}  // namespace tandem::detail
