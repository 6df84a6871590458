#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "stress/harness/settings.h"

namespace tandem::stress {

// What the command line asks for.
struct Request {
  std::uint64_t seed = 0;
  std::chrono::milliseconds duration = std::chrono::seconds(10);
  std::chrono::milliseconds stall_limit = std::chrono::minutes(1);
  std::vector<HeapSettings> heaps;  // one for each plan, `stress` and number of workers
  std::size_t threads = 0;          // 0: it varies from round to round
  bool soak = false;
  bool delays = false;
  bool freeze = false;
  bool cover = false;
};

// An exit status if there is nothing to run: help or an error has been printed.
std::variant<Request, int> parse_command_line(int argc, const char* const* argv);

}  // namespace tandem::stress
