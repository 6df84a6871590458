// The server as a Unix process: its limits, its user, its pid file, and its life as a daemon.

#pragma once

#include <filesystem>
#include <string>

#include "examples/cached/settings.h"

namespace tandem::cached {

class Process {
 public:
  // Make it before the Heap, whose collector a fork() would leave behind. For a daemon it returns
  // only in the child. The parent exits at announce(), or with the child's status if that fails.
  explicit Process(const Settings& settings);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Once the server listens: writes the pid file, prints the text, and detaches a daemon.
  void announce(const std::string& text);

 private:
  void fork_daemon();
  void write_pid_file();

  const Settings& settings_;
  std::filesystem::path pid_file_;  // Once it has been written.
  int parent_ = -1;                 // A pipe, on which a daemon's parent waits.
};

}  // namespace tandem::cached
