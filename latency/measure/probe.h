#pragma once

#include <cstdint>

#include "latency/measure/nanos.h"

namespace tandem::latency {

// What the kernel has counted for one thread since it began.
struct ThreadUsage {
  Nanos on_cpu{};
  Nanos queued{};          // Ready to run, but waiting for a CPU.
  std::int64_t waits = 0;  // Voluntary context switches.
};

// One thread's view of time. Tests supply a scripted one.
class Probe {
 public:
  Probe() = default;
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  virtual ~Probe() = default;

  virtual Nanos now() = 0;
  virtual ThreadUsage usage() = 0;
};

// Reads the clocks of the thread that constructs it.
class KernelProbe final : public Probe {
 public:
  KernelProbe();
  ~KernelProbe() override;

  Nanos now() override { return monotonic_now(); }
  ThreadUsage usage() override;

 private:
  int schedstat_;  // A file descriptor.
  std::int64_t switches_ = -1;
  Nanos queued_{};
};

// The CPU time of all threads of this process.
Nanos process_cpu_time();

struct ResidentBytes {
  std::uint64_t current = 0;
  std::uint64_t peak = 0;
};

ResidentBytes resident_bytes();

}  // namespace tandem::latency
