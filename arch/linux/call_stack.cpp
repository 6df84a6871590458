#include "arch/linux/call_stack.h"

#include <unwind.h>

#include <cstddef>

// The linker defines these two around this library's code.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start;
extern "C" [[gnu::visibility("hidden")]] const char __etext;
// NOLINTEND(readability-identifier-naming)

namespace tandem::detail::arch {
namespace {

struct StackWalk {
  std::span<std::uintptr_t> room;
  std::size_t count = 0;
};

_Unwind_Reason_Code note_frame(_Unwind_Context* frame, void* argument) {
  auto& walk = *static_cast<StackWalk*>(argument);
  const std::uintptr_t address = _Unwind_GetIP(frame);
  if (address == 0 || walk.count == walk.room.size()) return _URC_END_OF_STACK;
  const bool is_ours = address >= reinterpret_cast<std::uintptr_t>(&__ehdr_start) &&
                       address < reinterpret_cast<std::uintptr_t>(&__etext);
  // The return address may belong to the next line, or to the next function.
  if (walk.count != 0 || !is_ours) walk.room[walk.count++] = address - 1;
  return _URC_NO_REASON;
}

}  // namespace

std::span<std::uintptr_t> read_call_stack(std::span<std::uintptr_t> room) noexcept {
  StackWalk walk{room};
  _Unwind_Backtrace(note_frame, &walk);
  return room.first(walk.count);
}

}  // namespace tandem::detail::arch
