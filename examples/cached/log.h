// The server's log, which is its standard error.

#pragma once

#include <cstdio>
#include <string>

namespace tandem::cached {

inline void log(const std::string& line) {
  (void)std::fprintf(stderr, "tandem-cached: %s\n", line.c_str());
}

}  // namespace tandem::cached
