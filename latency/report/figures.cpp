#include "latency/report/figures.h"

#include <algorithm>
#include <array>
#include <vector>

namespace tandem::latency {
namespace {

double number(std::uint64_t count) { return static_cast<double>(count); }

Figure mib(std::optional<std::uint64_t> bytes) {
  return bytes ? Figure(number(*bytes) / number(kMiB)) : std::nullopt;
}

Figure micros(std::optional<Nanos> time) { return time ? Figure(to_micros(*time)) : std::nullopt; }

Figure sustainable_share_of(const Measurement& run) {
  const double seconds = to_seconds(run.recording.elapsed);
  return ratio(number(run.counters.allocated_bytes),
               seconds * static_cast<double>(run.counters.sustainable_bytes_per_second));
}

// A figure's field and its name in JSON are one word.
#define TANDEM_FIGURE(name, value)                                              \
  FigureDefinition {                                                            \
    #name, &Figures::name, [](const Measurement& run) { return Figure(value); } \
  }

constexpr std::array kDefinitions = {
    TANDEM_FIGURE(operations, number(run.recording.latency.count())),
    TANDEM_FIGURE(operations_per_second, run.recording.operations_per_second),
    TANDEM_FIGURE(unserved_operations, number(run.recording.unserved)),
    TANDEM_FIGURE(window_seconds, to_seconds(run.recording.elapsed)),
    TANDEM_FIGURE(p50_us, to_micros(run.recording.latency.quantile(0.5))),
    TANDEM_FIGURE(p99_us, to_micros(run.recording.latency.quantile(0.99))),
    TANDEM_FIGURE(p99_9_us, to_micros(run.recording.latency.quantile(0.999))),
    TANDEM_FIGURE(p99_99_us, to_micros(run.recording.latency.quantile(0.9999))),
    TANDEM_FIGURE(max_us, to_micros(run.recording.latency.max())),
    TANDEM_FIGURE(stalls, number(run.recording.stalls)),
    TANDEM_FIGURE(own_stalls, number(run.recording.own_stalls.count())),
    TANDEM_FIGURE(own_total_us, to_micros(run.recording.own_total)),
    TANDEM_FIGURE(own_max_us, to_micros(run.recording.own_stalls.max())),
    TANDEM_FIGURE(machine_max_us, to_micros(run.recording.worst_machine)),
    TANDEM_FIGURE(queued_max_us, to_micros(run.recording.worst_queued)),
    TANDEM_FIGURE(own_mmu_1ms, run.recording.own_mmu[0]),
    TANDEM_FIGURE(own_mmu_2ms, run.recording.own_mmu[1]),
    TANDEM_FIGURE(own_mmu_10ms, run.recording.own_mmu[2]),
    TANDEM_FIGURE(own_mmu_100ms, run.recording.own_mmu[3]),
    TANDEM_FIGURE(own_mmu_1s, run.recording.own_mmu[4]),
    TANDEM_FIGURE(wall_mmu_1ms, run.recording.wall_mmu[0]),
    TANDEM_FIGURE(wall_mmu_2ms, run.recording.wall_mmu[1]),
    TANDEM_FIGURE(wall_mmu_10ms, run.recording.wall_mmu[2]),
    TANDEM_FIGURE(wall_mmu_100ms, run.recording.wall_mmu[3]),
    TANDEM_FIGURE(wall_mmu_1s, run.recording.wall_mmu[4]),
    TANDEM_FIGURE(cpu_cores, run.cpu_cores),
    TANDEM_FIGURE(cpu_per_operation_us,
                  ratio(1e6 * run.cpu_cores, run.recording.operations_per_second)),
    TANDEM_FIGURE(peak_rss_mib, mib(run.resident.peak)),
    TANDEM_FIGURE(end_rss_mib, mib(run.resident.current)),
    TANDEM_FIGURE(released_rss_mib, mib(run.released_bytes)),
    TANDEM_FIGURE(live_mib, mib(run.live_bytes)),
    TANDEM_FIGURE(collections, number(run.counters.collections)),
    TANDEM_FIGURE(large_moves, number(run.counters.large_moves)),
    TANDEM_FIGURE(spoiled_copies, number(run.counters.spoiled_copies)),
    TANDEM_FIGURE(history_entries, number(run.counters.history_entries)),
    TANDEM_FIGURE(brake_waits, number(run.counters.brake_waits)),
    TANDEM_FIGURE(admission_waits, number(run.counters.admission_waits)),
    TANDEM_FIGURE(sustainable_share, sustainable_share_of(run)),
    TANDEM_FIGURE(replacements, number(run.counters.replacements)),
    TANDEM_FIGURE(cycle_us, micros(run.cycle_time)),
    TANDEM_FIGURE(move_us, micros(run.move_time)),
    TANDEM_FIGURE(memcpy_us, micros(run.memcpy_time)),
};

#undef TANDEM_FIGURE

}  // namespace

Figure median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::span<const FigureDefinition> figure_definitions() { return kDefinitions; }

Figures figures_of(const Measurement& run) {
  Figures figures;
  for (const FigureDefinition& figure : kDefinitions) figures.*figure.field = figure.read(run);
  return figures;
}

Figures medians_of(const Row& row) {
  Figures medians;
  if (row.failure) return medians;
  for (const FigureDefinition& figure : kDefinitions) {
    std::vector<double> values;
    for (const Measurement& run : row.runs) {
      if (const Figure value = figure.read(run)) values.push_back(*value);
    }
    medians.*figure.field = median(std::move(values));
  }
  return medians;
}

Recording merged_recording(const Row& row) {
  Recording merged;
  for (const Measurement& run : row.runs) merged.merge(run.recording);
  return merged;
}

const Row* find_row(std::span<const Row> rows, std::string_view workload,
                    std::string_view manager) {
  const auto found = std::ranges::find_if(rows, [&](const Row& row) {
    return row.workload().name == workload && row.manager->name == manager && !row.failure;
  });
  return found == rows.end() ? nullptr : &*found;
}

std::vector<std::vector<const Row*>> group_by_workload(std::span<const Row> rows) {
  std::vector<std::vector<const Row*>> groups;
  for (const Row& row : rows) {
    if (row.failure) continue;
    if (groups.empty() || groups.back().front()->spec.workload != row.spec.workload) {
      groups.emplace_back();
    }
    groups.back().push_back(&row);
  }
  return groups;
}

Figure ratio(Figure numerator, Figure denominator) {
  if (!numerator || !denominator || *denominator == 0) return std::nullopt;
  return *numerator / *denominator;
}

Figure rate_against_jemalloc(std::span<const Row> rows, const Row& row) {
  const Row* baseline = find_row(rows, row.workload().name, kJemalloc);
  if (baseline == nullptr) baseline = find_row(rows, row.workload().name, kJemallocHuge);
  if (baseline == nullptr || row.spec.window.rate != 0) return std::nullopt;
  return ratio(medians_of(row).operations_per_second, medians_of(*baseline).operations_per_second);
}

}  // namespace tandem::latency
