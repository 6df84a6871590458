#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/cpu.h"  // IWYU pragma: export
#elif defined(__aarch64__)
#include "arch/aarch64/cpu.h"  // IWYU pragma: export
#else
#error "Tandem runs on x86-64 and AArch64"
#endif
