#pragma once

namespace tandem::fast_paths {

// Any function of up to two pointers. Both ABIs pass them in registers, so it may ignore them.
using Operation = void (*)(void* first, void* second);

// Calls `operation` and returns how many instructions ran, plus a constant. It must be in the
// section `counted_code`. On x86-64 its calls are followed, and only liburcu is left out. On
// AArch64 a call counts as far more than any inline path.
int count_instructions(Operation operation, void* first, void* second);

}  // namespace tandem::fast_paths
