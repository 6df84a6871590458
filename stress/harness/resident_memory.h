#pragma once

#include <malloc.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <stdexcept>

namespace tandem::stress {

// The process's RSS, without what malloc holds only because it was once in use.
class ResidentMemory {
 public:
  // malloc_trim() leaves the top of each thread's arena to free(), whose threshold for giving that
  // back rises with the blocks that it sees unless it has been set. This is its first value.
  ResidentMemory() { mallopt(M_TRIM_THRESHOLD, 128 << 10); }

  [[nodiscard]] std::size_t bytes() const {
    malloc_trim(0);
    std::size_t mapped_pages = 0;
    std::size_t resident_pages = 0;
    if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) {
      throw std::runtime_error("/proc/self/statm cannot be read");
    }
    return resident_pages * page_bytes_;
  }

 private:
  std::size_t page_bytes_ = static_cast<std::size_t>(getpagesize());
};

}  // namespace tandem::stress
