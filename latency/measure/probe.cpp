#include "latency/measure/probe.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>

namespace tandem::latency {
namespace {

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

// The file holds CPU time, run-queue time and a count. A kernel without it gives no run-queue
// time, which only makes own stalls longer.
Nanos read_queued(int schedstat) {
  std::array<char, 96> text{};
  if (pread(schedstat, text.data(), text.size() - 1, 0) <= 0) return {};
  char* second_field = nullptr;
  (void)std::strtoll(text.data(), &second_field, 10);
  return Nanos(std::strtoll(second_field, nullptr, 10));
}

}  // namespace

KernelProbe::KernelProbe()
    : schedstat_(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)) {}

KernelProbe::~KernelProbe() { close(schedstat_); }

ThreadUsage KernelProbe::usage() {
  const Nanos on_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  rusage counts{};
  getrusage(RUSAGE_THREAD, &counts);
  // Run-queue time is the dearest reading, and it cannot change without a context switch.
  if (const std::int64_t switches = counts.ru_nvcsw + counts.ru_nivcsw; switches != switches_) {
    switches_ = switches;
    queued_ = read_queued(schedstat_);
  }
  return {.on_cpu = on_cpu, .queued = queued_, .waits = counts.ru_nvcsw};
}

Nanos process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

ResidentBytes resident_bytes() {
  ResidentBytes result;
  std::ifstream status("/proc/self/status");
  std::uint64_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmRSS:" && status >> kib) result.current = kib << 10;
    if (word == "VmHWM:" && status >> kib) result.peak = kib << 10;
  }
  return result;
}

}  // namespace tandem::latency
