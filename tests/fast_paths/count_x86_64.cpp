// While the trap flag is set, the processor raises SIGTRAP after each instruction.

#include <x86intrin.h>

#include <atomic>
#include <csignal>

#include "tests/fast_paths/count.h"

namespace tandem::fast_paths {

int count_instructions(Operation operation, void* first, void* second) {
  constexpr unsigned long long kTrapFlag = 0x100;
  static std::atomic<int> steps;
  steps = 0;
  const auto previous = std::signal(SIGTRAP, [](int /*signal*/) { ++steps; });
  __writeeflags(__readeflags() | kTrapFlag);
  operation(first, second);
  __writeeflags(__readeflags() & ~kTrapFlag);
  std::signal(SIGTRAP, previous);
  return steps;
}

}  // namespace tandem::fast_paths
