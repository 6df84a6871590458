#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tandem::latency {

// Another program, which is looked for on the PATH unless its name has a slash. No shell is used.
struct Command {
  std::vector<std::string> words;
  std::vector<std::pair<std::string, std::string>> environment{};  // Beside this process's.
};

struct ProgramResult {
  bool succeeded = false;
  std::string output;  // Standard output and standard error together.

  // Says why it failed.
  [[nodiscard]] std::string first_line() const { return output.substr(0, output.find('\n')); }
};

// Waits for the program, which is killed if this process dies. The process must have one thread.
ProgramResult run_program(Command command);

}  // namespace tandem::latency
