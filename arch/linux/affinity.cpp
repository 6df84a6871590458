#include "arch/linux/affinity.h"

#include <sched.h>

#include <bit>

namespace tandem::detail::arch {

std::size_t current_cpu() { return static_cast<std::size_t>(sched_getcpu()) % kMaxCpus; }

// Both types are arrays of 64-bit words, lowest CPU first.
CpuSet thread_affinity() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  return std::bit_cast<CpuSet>(cpus);
}

void set_thread_affinity(const CpuSet& cpus) {
  const auto native = std::bit_cast<cpu_set_t>(cpus);
  sched_setaffinity(0, sizeof native, &native);
}

}  // namespace tandem::detail::arch
