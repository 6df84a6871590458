#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "latency/run/row.h"

namespace tandem::latency {

// Absent where it does not apply.
using Figure = std::optional<double>;

// The numbers that are reported, each in the unit that its name ends with.
struct Figures {
  Figure operations, operations_per_second, unserved_operations, window_seconds;
  Figure p50_us, p99_us, p99_9_us, p99_99_us, max_us;
  Figure stalls, own_stalls, own_total_us, own_max_us, machine_max_us, queued_max_us;
  Figure own_mmu_1ms, own_mmu_2ms, own_mmu_10ms, own_mmu_100ms, own_mmu_1s;
  Figure wall_mmu_1ms, wall_mmu_2ms, wall_mmu_10ms, wall_mmu_100ms, wall_mmu_1s;
  Figure cpu_cores, cpu_per_operation_us, peak_rss_mib, end_rss_mib, released_rss_mib, live_mib;
  Figure collections, large_moves, spoiled_copies, history_entries, brake_waits, admission_waits;
  Figure sustainable_share, replacements, cycle_us, move_us, memcpy_us;
};

struct FigureDefinition {
  std::string_view name;
  Figure Figures::* field;
  Figure (*read)(const Measurement&);
};

std::span<const FigureDefinition> figure_definitions();

Figure median(std::vector<double> values);

Figures figures_of(const Measurement& run);

// Each figure's median over the row's runs. All are absent if the row failed.
Figures medians_of(const Row& row);

// All of the row's runs as one.
Recording merged_recording(const Row& row);

// Null unless that row was run and succeeded.
const Row* find_row(std::span<const Row> rows, std::string_view workload, std::string_view manager);

// The rows that succeeded, by workload.
std::vector<std::vector<const Row*>> group_by_workload(std::span<const Row> rows);

Figure ratio(Figure numerator, Figure denominator);

// In a closed loop, the row's rate over jemalloc's.
Figure rate_against_jemalloc(std::span<const Row> rows, const Row& row);

}  // namespace tandem::latency
