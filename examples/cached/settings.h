#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tandem::cached {

// The server's flags: see docs/cached.md.
struct Settings {
  std::vector<std::string> addresses = {"127.0.0.1"};
  std::uint16_t port = 11211;
  std::size_t megabytes = 64;
  std::size_t threads = 4;
  std::size_t max_connections = 1024;
  std::size_t max_value_bytes = 1 << 20;
  std::size_t fill_percent = 75;
  bool evicts = true;
  bool locks_memory = false;
  std::string socket_path = {};  // If there is one, there is no TCP.
  unsigned socket_mode = 0700;
  int verbosity = 0;
  bool is_daemon = false;
  bool dumps_core = false;
  std::string user = {};
  std::string pid_file = {};
};

}  // namespace tandem::cached
