#include "latency/report/figures.h"
#include "latency/report/report.h"

namespace tandem::latency {

// The only words that reach the script are the built-in names of workloads and managers.
std::string plot_script(std::span<const Row> rows) {
  std::vector<detail::PlotPanel> panels;
  for (const std::vector<const Row*>& group : group_by_workload(rows)) {
    panels.push_back({.title = group.front()->workload().name, .curves{}});
    for (const Row* row : group) {
      const Recording recording = merged_recording(*row);
      panels.back().curves.push_back(
          {row->manager->name, recording.latency, recording.own_stalls.max()});
    }
  }
  return detail::percentile_plot_script(
      "Latency by the wall clock. A dot marks the maximum, and a cross the worst own stall.",
      panels);
}

}  // namespace tandem::latency
