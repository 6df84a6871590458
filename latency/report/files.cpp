#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "latency/report/figures.h"
#include "latency/report/report.h"

namespace tandem::latency {
namespace {

// The paths become gnuplot's stdin and stdout, so neither a shell nor gnuplot ever parses them.
void run_gnuplot(const std::filesystem::path& script, const std::filesystem::path& image) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, script.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, image.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0666);
  std::string program = "gnuplot";
  const std::array<char*, 2> arguments = {program.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.c_str(), &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  int status = 0;
  if (error == 0 && waitpid(child, &status, 0) == child && status == 0) return;

  std::error_code ignored;
  std::filesystem::remove(image, ignored);
  throw std::runtime_error(
      fmt::format("gnuplot did not draw {} ({}); the other files are written", image.string(),
                  error == 0 ? "it failed" : std::generic_category().message(error)));
}

}  // namespace

void write_file(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file(path);
  if (!(file << text << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

void write_files(std::span<const Row> rows, const std::filesystem::path& directory,
                 const Findings& findings) {
  write_file(directory / "results.json", json_text(rows, findings));
  for (const Row& row : rows) {
    if (row.failure) continue;
    const Recording recording = merged_recording(row);
    const std::string stem = fmt::format("{}.{}", row.workload().name, row.manager->name);
    write_file(directory / (stem + ".hgrm"), recording.latency.hgrm_text());
    write_file(directory / (stem + ".own.hgrm"), recording.own_stalls.hgrm_text());
  }
  if (group_by_workload(rows).empty()) return;
  write_file(directory / "latency.gp", plot_script(rows));
  run_gnuplot(directory / "latency.gp", directory / "latency.png");
  if (findings.goals.empty()) return;
  write_file(directory / "goals.gp", goal_plot_script(findings.goals));
  run_gnuplot(directory / "goals.gp", directory / "goals.png");
}

}  // namespace tandem::latency
