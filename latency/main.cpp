#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <system_error>

#include "latency/goals/campaign.h"
#include "latency/managers/managers.h"
#include "latency/ports/report.h"
#include "latency/report/report.h"
#include "latency/run/schedule.h"
#include "latency/settings.h"

namespace tandem::latency {
namespace {

// Before the runs, so that a bad path does not waste them.
void prepare_directory(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (!error && access(directory.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw std::invalid_argument(
        fmt::format("--output: cannot write in '{}': {}", directory.string(), error.message()));
  }
}

int report(std::span<const Row> rows, const Findings& findings, const Settings& settings,
           const Schedule& schedule) {
  fmt::print("\n{}", settings.goals ? "" : histograms_text(rows));
  if (schedule.repeat > 1) fmt::print("Each figure is the median of {} runs.\n\n", schedule.repeat);
  fmt::print("{}", summary_text(rows, findings));
  (void)std::fflush(stdout);
  if (settings.output) {
    write_files(rows, *settings.output, findings);
    fmt::print("The JSON, the .hgrm files and the plots are in {}\n", settings.output->string());
  }
  return std::ranges::any_of(rows, [](const Row& row) { return row.failure.has_value(); }) ? 1 : 0;
}

int run_chosen_rows(const Settings& settings, const Schedule& schedule) {
  std::vector<Row> rows = choose_rows(settings);
  Findings findings;
  std::vector<const Manager*> installed = choose_managers(settings, findings.notes);
  installed.push_back(&no_manager());
  std::erase_if(rows,
                [&](const Row& row) { return std::ranges::count(installed, row.manager) == 0; });
  run_rows(rows, schedule);
  findings.notes.emplace_back("To see Tandem judged against its goals, run with --goals.");
  return report(rows, findings, settings, schedule);
}

int run_goals(const Settings& settings, const Schedule& schedule) {
  Findings findings;
  Campaign campaign(settings, choose_managers(settings, findings.notes));
  campaign.run(schedule);
  findings.goals = campaign.goals();
  for (std::string& caveat : campaign.caveats()) findings.notes.push_back(std::move(caveat));
  return report(campaign.rows(), findings, settings, schedule);
}

int run_ports(const Settings& settings, const Schedule& schedule) {
  std::vector<ports::Comparison> comparisons;
  for (const ports::Program& program : ports::compared_programs()) {
    if (settings.programs.empty() || std::ranges::count(settings.programs, program.name) > 0) {
      comparisons.push_back(ports::compare(program, settings.shrink, schedule));
    }
  }
  if (schedule.repeat > 1) fmt::print("\nEach figure is the median of {} runs.\n", schedule.repeat);
  fmt::print("\n{}", ports::summary_text(comparisons));
  (void)std::fflush(stdout);
  if (settings.output) {
    const std::filesystem::path file = *settings.output / "ports.json";
    write_file(file, ports::json_text(comparisons));
    fmt::print("The JSON is in {}\n", file.string());
  }
  return std::ranges::any_of(comparisons, [](const auto& c) { return c.failure.has_value(); }) ? 1
                                                                                               : 0;
}

int run(const Settings& settings) {
  if (settings.output) prepare_directory(*settings.output);
  const Schedule schedule = {.repeat = settings.repeat.value_or(settings.goals ? 5 : 1),
                             .time_limit = from_seconds(settings.time_limit),
                             .reference = &reference_manager()};
  if (settings.ports) return run_ports(settings, schedule);
  return settings.goals ? run_goals(settings, schedule) : run_chosen_rows(settings, schedule);
}

}  // namespace
}  // namespace tandem::latency

int main(int argc, char** argv) {
  using tandem::latency::Settings;
  try {
    const auto parsed = tandem::latency::parse_command_line(argc, argv);
    const auto* settings = std::get_if<Settings>(&parsed);
    return settings != nullptr ? tandem::latency::run(*settings) : std::get<int>(parsed);
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "tandem-latency: %s\n", error.what());
    const bool misuse = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    return misuse ? tandem::latency::kUsageError : 1;
  }
}
