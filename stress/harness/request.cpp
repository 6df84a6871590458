#include "stress/harness/request.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

constexpr std::size_t kMostWorkers = 256;

CLI::Option* add_duration(CLI::App& app, const std::string& name, std::chrono::milliseconds& value,
                          const std::string& help) {
  constexpr double kYear = 365 * 86400e3;
  const std::map<std::string, double> units{
      {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
  const auto store = [&value](double milliseconds) {
    value = std::chrono::milliseconds(static_cast<std::int64_t>(milliseconds));
  };
  const auto check_range = [](const std::string& text) {
    const double milliseconds = std::stod(text);
    return milliseconds >= 1 && milliseconds <= kYear ? "" : "give from 1ms to 365d";
  };
  return app.add_option_function<double>(name, store, help)
      ->transform(CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED, "ms|s|m|h|d"))
      ->check(check_range)
      ->type_name("TIME");
}

}  // namespace

std::variant<Request, int> parse_command_line(int argc, const char* const* argv) {
  Request request;
  request.seed = std::random_device()();
  const std::size_t cores = std::thread::hardware_concurrency();
  HeapSettings heap;
  std::vector<std::string> plans(kPlanNames.begin(), kPlanNames.end());
  std::vector<std::string> stress{"on", "off"};
  // With more workers than cores, some lose theirs in the middle of a task.
  std::vector<std::size_t> workers{1, std::clamp<std::size_t>(cores + 1, 3, kMostWorkers)};
  std::vector<std::string> families;
  for (const FamilyEntry& entry : all_families()) families.emplace_back(entry.name);

  CLI::App app("Runs random mutators on Tandem, and checks them against a shadow model.",
               "tandem-stress");
  app.add_option("--seed", request.seed, "Of every random choice (default: a new one)");
  auto* duration = add_duration(app, "--duration", request.duration, "How long (default: 10s)");
  auto* threads =
      app.add_option("--threads", request.threads, "Mutators (default: from 1 to 64, by turns)")
          ->check(CLI::Range(std::size_t{1}, kMostThreads));
  app.add_option("--plan", plans, "(default: all)")->delimiter(',')->check(CLI::IsMember(plans));
  app.add_option("--stress", stress, "The Heap's option (default: both)")
      ->delimiter(',')
      ->check(CLI::IsMember(stress));
  app.add_option("--workers", workers, "The Heap's option (default: 1, and more than the cores)")
      ->delimiter(',')
      ->check(CLI::Range(std::size_t{1}, kMostWorkers));
  app.add_option("--only", heap.families, "Families of operations, beside members (default: all)")
      ->delimiter(',')
      ->check(CLI::IsMember(families));
  auto* delays = app.add_flag("--delays", request.delays, "Delay threads at the named points");
  auto* freeze = app.add_flag("--freeze", request.freeze,
                              "Freeze one thread at a named point; the others must keep running");
  app.add_flag("--failing-mmap", heap.failing_mmap, "Make the library's calls of mmap fail");
  auto* cover =
      app.add_flag("--cover", request.cover,
                   "Go on until every named point is reached, or with --freeze frozen at");
  add_duration(app, "--stall-limit", request.stall_limit,
               "Fail after this long without progress (default: 1m)");
  auto* soak = add_duration(app, "--soak", request.duration,
                            "Run this long on every core, with every fault, and fail on drift")
                   ->excludes(duration, threads, delays, freeze, cover);
  try {
    app.parse(argc, argv);
    if (request.cover && (std::ranges::count(stress, "on") == 0 ||
                          std::ranges::count(plans, "non_moving") == std::ssize(plans))) {
      throw CLI::ValidationError("--cover", "it needs a plan that moves objects, with stress on");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  request.soak = soak->count() != 0;
  heap.failing_mmap = heap.failing_mmap || request.soak;
  heap.most_threads = std::clamp<std::size_t>(std::max(request.threads, cores), 64, kMostThreads);
  for (const std::string& setting : stress) {
    heap.stress = setting == "on";
    for (const std::size_t count : workers) {
      heap.workers = count;
      for (const std::string& plan : plans) {
        heap.plan = static_cast<Plan>(std::ranges::find(kPlanNames, plan) - kPlanNames.begin());
        request.heaps.push_back(heap);
      }
    }
  }
  return request;
}

}  // namespace tandem::stress
