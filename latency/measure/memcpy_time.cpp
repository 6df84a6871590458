#include "latency/measure/memcpy_time.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace tandem::latency {

Nanos time_memcpy(std::size_t bytes) {
  void* memory =
      mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  madvise(memory, 2 * bytes, MADV_HUGEPAGE);
  std::memset(memory, 1, bytes);
  const Nanos start = monotonic_now();
  std::memcpy(static_cast<char*>(memory) + bytes, memory, bytes);
  const Nanos time = monotonic_now() - start;
  munmap(memory, 2 * bytes);
  return time;
}

}  // namespace tandem::latency
