#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <system_error>

#include "latency/managers/managers.h"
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

int run(const Settings& settings) {
  std::vector<Row> rows = choose_rows(settings);
  if (settings.output) prepare_directory(*settings.output);
  run_rows(rows, {.repeat = settings.repeat,
                  .time_limit = from_seconds(settings.time_limit),
                  .reference = &reference_manager()});

  fmt::print("\n{}", histograms_text(rows));
  if (settings.repeat > 1) fmt::print("Each figure is the median of {} runs.\n\n", settings.repeat);
  fmt::print("{}", summary_text(rows));
  (void)std::fflush(stdout);
  if (settings.output) {
    write_files(rows, *settings.output);
    fmt::print("The JSON, the .hgrm files and the plot are in {}\n", settings.output->string());
  }
  return std::ranges::any_of(rows, [](const Row& row) { return row.failure.has_value(); }) ? 1 : 0;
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
