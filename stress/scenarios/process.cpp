#include "stress/scenarios/process.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "collector/testing/mappings.h"
#include "stress/scenarios/scenario.h"

namespace tandem::scenarios {
namespace {

bool is_forked = false;

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::size_t status_field(const std::filesystem::path& task, const std::string& name) {
  const std::string status = read_file(task / "status");
  return std::stoul(status.substr(status.find("\n" + name + ":") + name.size() + 2));
}

bool is_asleep_without_timer(const std::filesystem::path& task) {
  std::string call;
  std::string skipped;
  std::string timeout;
  std::ifstream(task / "syscall") >> call >> skipped >> skipped >> skipped >> timeout;
  // An emulator makes the calls of another architecture.
  return (call == std::to_string(SYS_futex) || !kIsPlainBuild) && timeout == "0x0";
}

}  // namespace

// What only the parent's other threads pointed to is no leak of the child's.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __lsan_is_turned_off() { return is_forked ? 1 : 0; }

Outcome run_forked(const std::function<void()>& body) {
  const int log = memfd_create("output", 0);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    is_forked = true;
    alarm(static_cast<unsigned>(patience().count()));
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    [&]() noexcept { body(); }();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  Outcome outcome{WIFEXITED(status) ? "exit " + std::to_string(WEXITSTATUS(status))
                                    : "signal " + std::to_string(WTERMSIG(status)),
                  read_file("/proc/self/fd/" + std::to_string(log))};
  close(log);
  return outcome;
}

void exec_program(std::vector<std::string> arguments) {
  const std::vector<std::string> emulator{TANDEM_EMULATOR};
  arguments.insert(arguments.begin(), emulator.begin(), emulator.end());
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  ADD_FAILURE() << "cannot run " << arguments[0];
}

std::size_t resident_bytes() { return status_field("/proc/self", "VmRSS") * kKiB; }
std::size_t peak_resident_bytes() { return status_field("/proc/self", "VmHWM") * kKiB; }
std::size_t virtual_bytes() { return status_field("/proc/self", "VmSize") * kKiB; }
std::size_t writable_bytes() { return status_field("/proc/self", "VmData") * kKiB; }

std::size_t dumped_bytes(std::uintptr_t first, std::uintptr_t end) {
  std::size_t total = 0;
  for (const test::KernelMapping& mapping : test::kernel_mappings()) {
    if (mapping.start < first || mapping.start >= end || mapping.has_flag("dd")) continue;
    total += mapping.end - mapping.start;
  }
  return total;
}

std::size_t mapping_count() {
  return static_cast<std::size_t>(std::ranges::count(read_file("/proc/self/maps"), '\n'));
}

ThreadActivity activity_of_tandems_threads() {
  ThreadActivity activity;
  for (const std::filesystem::path& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (!read_file(task / "comm").starts_with("tandem-")) continue;
    ++activity.threads;
    if (is_asleep_without_timer(task)) ++activity.asleep_without_timer;
    activity.context_switches += status_field(task, "voluntary_ctxt_switches") +
                                 status_field(task, "nonvoluntary_ctxt_switches");
  }
  return activity;
}

}  // namespace tandem::scenarios
