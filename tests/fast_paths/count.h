#pragma once

namespace tandem::fast_paths {

// Any function of up to two pointers. Both ABIs pass them in registers, so it may ignore them.
using Operation = void (*)(void* first, void* second);

// Calls `operation` and returns how many instructions ran, plus a constant. It must be in the
// section `counted_code`. If it calls anything, the result is far more than its own length.
int count_instructions(Operation operation, void* first, void* second);

}  // namespace tandem::fast_paths
