#include "latency/peers/program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace tandem::latency {
namespace {

[[noreturn]] void become_program(Command& command, int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  for (const auto& [name, value] : command.environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.words.size() + 1);
  for (std::string& word : command.words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  std::perror(arguments.front());
  _exit(127);
}

}  // namespace

ProgramResult run_program(Command command) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.words[0]);
  }
  if (child == 0) become_program(command, ends[1]);

  close(ends[1]);
  ProgramResult result;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) > 0;) {
    result.output.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  int status = 0;
  result.succeeded = waitpid(child, &status, 0) == child && status == 0;
  if (WIFSIGNALED(status)) result.output.insert(0, fmt::format("signal {}\n", WTERMSIG(status)));
  return result;
}

}  // namespace tandem::latency
