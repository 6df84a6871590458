#pragma once

// Included ahead of every source of the library with planted faults, and of no other.

#include <sched.h>

#include <cstdlib>
#include <string_view>

namespace tandem::stress {

// Empty if none is selected.
inline std::string_view selected_fault() {
  static const char* const name = std::getenv("TANDEM_PLANTED_FAULT");
  return name != nullptr ? name : "";
}

}  // namespace tandem::stress
