#include "latency/measure/stall_meter.h"

#include <algorithm>

namespace tandem::latency {

StallMeter::StallMeter(Probe& probe, Nanos threshold)
    : probe_(probe),
      threshold_(threshold),
      usage_(probe.usage()),
      start_(probe.now()),
      sampled_at_(start_),
      last_(start_) {}

Nanos StallMeter::sample(Nanos now) {
  const ThreadUsage usage = probe_.usage();
  const Nanos sampling = probe_.now() - now;

  if (const Nanos length = now - last_; length >= threshold_) {
    const Nanos on_cpu = usage.on_cpu - usage_.on_cpu;
    const Nanos off_cpu = std::clamp(now - sampled_at_ - on_cpu, Nanos{}, length);
    // A system call invites preemption. Time queued while sampling must not excuse this stall.
    const Nanos queued = std::clamp(usage.queued - usage_.queued - sampling, Nanos{}, off_cpu);
    // A thread that never chose to wait lost all of its time off the CPU to the scheduler or the
    // hypervisor. If it did wait, only the run-queue time is provably not its own.
    const Nanos machine = usage.waits == usage_.waits ? off_cpu : queued;
    stalls_.push_back(
        {.start = last_ - start_, .length = length, .own = length - machine, .queued = queued});
  }

  sampled_at_ = now;
  usage_ = usage;
  // The cost of sampling is left out of the next gap. But if sampling was itself held up, the delay
  // is real, and the next gap includes it.
  return sampling < threshold_ ? now + sampling : now;
}

}  // namespace tandem::latency
