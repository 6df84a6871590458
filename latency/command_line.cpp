#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "latency/goals/table.h"
#include "latency/managers/managers.h"
#include "latency/ports/comparison.h"
#include "latency/settings.h"

namespace tandem::latency {
namespace {

std::vector<std::string> names_of(const auto& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

// CLI::Range lets NaN through, and prints its bounds with six decimals.
template <class Number>
CLI::Validator between(Number least, Number most) {
  return {[=](const std::string& text) {
            Number value{};
            const bool valid =
                CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return valid ? ""
                         : fmt::format("{} is not a {}number from {} to {}", text,
                                       std::is_integral_v<Number> ? "whole " : "", least, most);
          },
          ""};
}

// Comes after the other options, so that it can refuse those that mean nothing to it.
void add_ports_command(CLI::App& app, Settings& settings) {
  const std::vector<std::string> programs = names_of(ports::compared_programs());
  CLI::App* command = app.add_subcommand(
      "ports", "Compare five ordinary programs with their ports: lines changed, CPU and RSS");
  command->add_option("programs", settings.programs, "Default: all")
      ->type_name("NAME")
      ->check(CLI::IsMember(programs).description(""));
  command->fallthrough()->footer(
      fmt::format("It also takes --repeat, --shrink, --time-limit and --output.\n\nPrograms:\n  {}",
                  fmt::join(programs, " ")));
  command->callback([&] {
    for (const char* name : {"workloads", "--managers", "--full", "--goals", "--seconds", "--rate",
                             "--threads", "--one-core"}) {
      if (app.count(name) > 0) throw CLI::ExcludesError("ports", name);
    }
    settings.ports = true;
  });
}

}  // namespace

std::variant<Settings, int> parse_command_line(int argc, const char* const* argv) {
  const std::vector<std::string> workloads = names_of(all_workloads());
  const std::vector<std::string> managers = names_of(all_managers());
  const std::vector<std::string> rows(kGoalRows.begin(), kGoalRows.end());
  Settings settings;
  CLI::App app("Measures Tandem's pauses, rate and memory beside other memory managers.\n",
               "tandem-latency");
  app.add_option("workloads", settings.workloads, "Default: a set that takes about a minute")
      ->type_name("NAME")
      ->check(CLI::IsMember(workloads).description(""));
  app.add_option("--managers", settings.managers, "Comma-separated; default: the main ones")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(managers).description(""));
  app.add_flag("--full", settings.full, "Default to every workload and manager, and long windows");
  auto* goals = app.add_flag("--goals", settings.goals,
                             "Run what the table of goals needs, and print it; takes minutes");
  app.add_option("--rows", settings.goal_rows, "Comma-separated rows of that table; default: all")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(goals)
      ->check(CLI::IsMember(rows).description(""));
  app.add_option("--seconds", settings.seconds, "Length of the timed window")
      ->check(between(0.001, 86'400.0));
  app.add_option("--rate", settings.rate,
                 "Open loop at this many operations a second on each thread; 0 is a closed loop")
      ->check(between<std::int64_t>(0, 1'000'000'000));
  app.add_option("--threads", settings.threads, "Threads, each with its own copy of the workload")
      ->check(between(1, 1024));
  app.add_flag("--one-core", settings.one_core,
               "Give a run one core for each of those threads, and none to spare");
  app.add_option("--repeat", settings.repeat, "Run each row this many times, and report medians")
      ->check(between(1, 100));
  app.add_option("--shrink", settings.shrink,
                 "Divide the workloads' sizes by this power of two, for a quick check")
      ->check(CLI::IsMember({1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024}).description(""));
  app.add_option("--time-limit", settings.time_limit,
                 "Seconds that a run may take beyond twice its window; default: 120")
      ->check(between(0.001, 86'400.0));
  app.add_option("--output", settings.output, "Write JSON, .hgrm files and a plot here")
      ->type_name("DIRECTORY");
  app.footer(fmt::format("Workloads:\n  {}\n\nManagers:\n  {}\n\nRows:\n  {}",
                         fmt::join(workloads, " "), fmt::join(managers, " "),
                         fmt::join(rows, " ")));
  add_ports_command(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  return settings;
}

}  // namespace tandem::latency
