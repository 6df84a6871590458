// While the trap flag is set, the processor raises SIGTRAP after each instruction.

#include <dlfcn.h>
#include <ucontext.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <span>
#include <string_view>

#include "tandem/abi/layout.h"
#include "tests/fast_paths/count.h"

namespace tandem::fast_paths {
namespace {

std::array<greg_t, 4096> stepped_at;
std::atomic<std::size_t> steps;

void step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (steps == stepped_at.size()) return;
  stepped_at[steps++] = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
}

// liburcu finds its thread-local variables through the loader.
bool is_ours(greg_t address) {
  Dl_info place{};
  dladdr(detail::pointer_at<void>(static_cast<std::uintptr_t>(address)), &place);
  const std::string_view file = place.dli_fname;
  return file.find("/liburcu") == std::string_view::npos &&
         file.find("/ld-linux") == std::string_view::npos;
}

}  // namespace

int count_instructions(Operation operation, void* first, void* second) {
  constexpr unsigned long long kTrapFlag = 0x100;
  steps = 0;
  struct sigaction stepping = {};
  struct sigaction previous = {};
  stepping.sa_sigaction = step;
  stepping.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &stepping, &previous);
  __writeeflags(__readeflags() | kTrapFlag);
  operation(first, second);
  __writeeflags(__readeflags() & ~kTrapFlag);
  sigaction(SIGTRAP, &previous, nullptr);
  return static_cast<int>(std::ranges::count_if(std::span(stepped_at).first(steps), is_ours));
}

}  // namespace tandem::fast_paths
