#pragma once

// Who has called the running function, by the tables that exceptions use.

#include <cstdint>
#include <span>

namespace tandem::detail::arch {

// Fills `room` with an address in each call, innermost first, and returns the part that it has
// filled. It leaves out the innermost calls that this library made.
//
// The first call in a process may take locks. Later ones take none with GCC 12 and glibc 2.35 or
// newer, unless a JIT compiler has called __register_frame().
std::span<std::uintptr_t> read_call_stack(std::span<std::uintptr_t> room) noexcept;

}  // namespace tandem::detail::arch
