#include "collector/plans/mechanisms.h"

#include <algorithm>

#include "arch/linux/affinity.h"
#include "arch/linux/memory_limit.h"
#include "collector/workers/placement.h"

namespace tandem::detail {
namespace {

std::size_t address_space_for(std::size_t ceiling_bytes) {
  return std::clamp(arch::address_space_limit() / 4, ceiling_bytes,
                    RegionPool::kAddressesPerByte * ceiling_bytes);
}

// Each worker needs some side memory, and enough heap to be worth waking.
constexpr std::size_t kHeapBytesPerWorker = std::size_t{32} << 20;

Crew::Settings crew_for(const Options& options) {
  if (options.workers != 0) return {.workers = options.workers};
  arch::CpuSet cpus = options.collector_cpus.empty() ? arch::thread_affinity() : arch::CpuSet();
  const std::size_t shared_cores = std::min(cpus.count(), arch::cgroup_cpu_limit());
  for (const int cpu : options.collector_cpus) cpus.set(static_cast<std::size_t>(cpu));
  const std::size_t cores = options.collector_cpus.empty() ? shared_cores / 2 : cpus.count();
  return {.workers = std::clamp<std::size_t>(
              std::min(cores, options.max_heap_ceiling_bytes / kHeapBytesPerWorker), 1, 32),
          // Where mutators fill every core, a quarter of the crew must still keep up with them.
          .spare_cores = [cpus, cores] { return std::max(count_spare_cpus(cpus), cores / 4); },
          .before_run = avoid_mutator_cpus};
}

}  // namespace

Mechanisms::Mechanisms(const Options& options)
    : reporter(options.report),
      pool({.cap_bytes = options.max_heap_bytes,
            .address_space_bytes = address_space_for(options.max_heap_ceiling_bytes),
            .huge_pages = options.huge_pages,
            .poison = options.stress,
            .ceiling_bytes = options.max_heap_ceiling_bytes}),
      profile(options),
      crew(crew_for(options)),
      tracer(pool, counters, crew, options.stress),
      finalizers(reporter, options.executor),
      governor(options, pool, finalizers, weak_references, counters) {}

}  // namespace tandem::detail
