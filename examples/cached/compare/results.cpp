#include <fmt/core.h>

#include <fstream>
#include <stdexcept>

#include "examples/cached/compare/comparison.h"
#include "latency/report/text.h"

namespace tandem::cached {
namespace {

using latency::Cells;
using latency::decimal_text;

double requests(const PhaseResult& phase) {
  return static_cast<double>(phase.tally.latency.count());
}

double hit_percent(const PhaseResult& phase) {
  const Tally& tally = phase.tally;
  return 100 * static_cast<double>(tally.hits) / static_cast<double>(tally.hits + tally.misses);
}

// Sets are left out, or a server would gain by missing.
double gets_per_second(const PhaseResult& phase) {
  return static_cast<double>(phase.tally.hits + phase.tally.misses) / phase.seconds;
}

latency::Figure micros_at(const PhaseResult& phase, double share) {
  if (!phase.is_open_loop) return std::nullopt;
  return latency::to_micros(phase.tally.latency.quantile(share));
}

Cells phase_cells(const std::string& server, const PhaseResult& phase) {
  Cells cells = {phase.name, server, latency::count_text(gets_per_second(phase))};
  for (const double share : {0.5, 0.99, 0.999, 1.0}) {
    cells.push_back(latency::duration_text(micros_at(phase, share)));
  }
  cells.insert(cells.end(),
               {decimal_text(hit_percent(phase), 1), std::to_string(phase.tally.refused),
                latency::duration_text(1e6 * phase.server_cpu_seconds / requests(phase)),
                decimal_text(phase.resident_mib, 1)});
  return cells;
}

std::string collector_text(const ServerResult& ours) {
  std::vector<Cells> lines = {{"phase"}};
  lines[0].insert(lines[0].end(), kCollectorStats.begin(), kCollectorStats.end());
  for (const PhaseResult& phase : ours.phases) {
    lines.push_back({phase.name});
    for (const std::uint64_t count : phase.collector) lines.back().push_back(std::to_string(count));
  }
  return latency::table_text(lines, 1);
}

std::string goals_text(const ServerResult& ours, const ServerResult& theirs) {
  std::vector<Cells> lines = {{"goal", "ratio to " + theirs.name, "target", ""}};
  const auto goal = [&](const std::string& name, double ratio, bool more_is_better,
                        double target = 1) {
    const bool met = more_is_better ? ratio >= target : ratio <= target;
    lines.push_back(
        {name, decimal_text(ratio, 2), decimal_text(target, 2), met ? "met" : "missed"});
  };
  for (std::size_t i = 0; i < ours.phases.size(); ++i) {
    const PhaseResult& our = ours.phases[i];
    const PhaseResult& their = theirs.phases[i];
    if (our.is_open_loop) {
      goal(our.name + ": p99.9", *micros_at(our, 0.999) / *micros_at(their, 0.999), false, 1.25);
    } else {
      goal(our.name + ": gets/s", gets_per_second(our) / gets_per_second(their), true);
    }
    if (our.name == "large") goal("large: hit rate", hit_percent(our) / hit_percent(their), true);
  }
  goal("peak RSS", ours.peak_resident_mib / theirs.peak_resident_mib, false);
  return latency::table_text(lines, 1);
}

}  // namespace

std::string comparison_text(std::span<const ServerResult> servers) {
  std::vector<Cells> lines = {{"phase", "server", "gets/s", "p50", "p99", "p99.9", "max", "hit %",
                               "refused", "CPU/request", "RSS MiB"}};
  for (std::size_t i = 0; i < servers.front().phases.size(); ++i) {
    for (const ServerResult& server : servers)
      lines.push_back(phase_cells(server.name, server.phases[i]));
  }
  const std::string table = latency::table_text(lines, 2) + "\n" + collector_text(servers.front());
  return servers.size() == 2 ? table + "\n" + goals_text(servers[0], servers[1]) : table;
}

void write_histograms(std::span<const ServerResult> servers,
                      const std::filesystem::path& directory) {
  for (const ServerResult& server : servers) {
    for (const PhaseResult& phase : server.phases) {
      if (!phase.is_open_loop) continue;
      const std::filesystem::path path =
          directory / fmt::format("{}.{}.hgrm", phase.name, server.name);
      if (!(std::ofstream(path) << phase.tally.latency.hgrm_text() << std::flush)) {
        throw std::runtime_error("cannot write " + path.string());
      }
    }
  }
}

}  // namespace tandem::cached
