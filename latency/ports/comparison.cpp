#include "latency/ports/comparison.h"

#include <fmt/core.h>
#include <tandem/heap.h>

#include "latency/measure/probe.h"
#include "latency/ports/small_heap.h"
#include "latency/run/child.h"

namespace tandem::latency::ports {
namespace {

// The Heap has the default options, as a new user's would.
Measurement measure(const Form& form, std::size_t size, bool needs_heap) {
  Measurement run;
  const Nanos start = monotonic_now();
  const Nanos cpu_at_start = process_cpu_time();
  {
    std::optional<Heap> heap;
    if (needs_heap) heap.emplace();
    run.checksum = form.run(size);
    if (heap) run.counters.collections = heap->stats().cycles;
  }
  const Nanos cpu = process_cpu_time() - cpu_at_start;
  run.recording.elapsed = monotonic_now() - start;
  run.cpu_cores = to_seconds(cpu) / to_seconds(run.recording.elapsed);
  run.resident = resident_bytes();
  return run;
}

Cost cost_of(const Measurement& run) {
  const double wall_seconds = to_seconds(run.recording.elapsed);
  return {.cpu_seconds = run.cpu_cores * wall_seconds,
          .wall_seconds = wall_seconds,
          .peak_rss_mib = static_cast<double>(run.resident.peak) / kMiB,
          .collections = static_cast<double>(run.counters.collections)};
}

// Adds the cost of one more run, or else a failure.
void add_run(Comparison& comparison, const Program& program, bool is_port, Nanos time_limit) {
  const Form& form = is_port ? program.ported : program.original;
  const std::string_view name = is_port ? "the port" : "the original";
  fmt::print(stderr, "{}: {}\n", program.name, name);
  const Outcome outcome = run_in_child([&] { return measure(form, comparison.size, is_port); },
                                       time_limit, [](Nanos /*spent*/) {});
  if (const auto* failure = std::get_if<Failure>(&outcome)) {
    comparison.failure = fmt::format("{}: {}", name, failure->reason);
    return;
  }
  const auto& run = std::get<Measurement>(outcome);
  if (!comparison.checksum) comparison.checksum = run.checksum;
  if (run.checksum != comparison.checksum) {
    comparison.failure = fmt::format("{}: checksum {:016x}, expected {:016x}", name, *run.checksum,
                                     *comparison.checksum);
    return;
  }
  (is_port ? comparison.ported : comparison.original).push_back(cost_of(run));
}

}  // namespace

std::vector<Program> compared_programs() {
  std::vector<Program> programs(all_programs().begin(), all_programs().end());
  programs.insert(programs.end(), small_programs().begin(), small_programs().end());
  return programs;
}

Comparison compare(const Program& program, unsigned shrink, const Schedule& schedule) {
  Comparison comparison = {.program = program.name,
                           .size = program.full_size / shrink,
                           .edits = diff_lines(program.original.source, program.ported.source),
                           .cpu_goal = program.cpu_goal};
  for (unsigned round = 0; round < schedule.repeat; ++round) {
    for (const bool is_port : {false, true}) {
      add_run(comparison, program, is_port, schedule.time_limit);
      if (comparison.failure) return comparison;
    }
  }
  return comparison;
}

}  // namespace tandem::latency::ports
