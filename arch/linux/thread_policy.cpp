#include "arch/linux/thread_policy.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

#include "arch/linux/affinity.h"

namespace tandem::detail::arch {
namespace {

[[noreturn]] void throw_refusal(int error, const std::string& complaint) {
  throw std::system_error(error, std::generic_category(), "tandem: " + complaint);
}

// One at a time, because the kernel silently drops a CPU that it cannot give.
void confine_to(const std::vector<int>& cpus) {
  CpuSet all;
  for (const int cpu : cpus) {
    const CpuSet one = CpuSet().set(static_cast<std::size_t>(cpu));
    set_thread_affinity(one);
    if (thread_affinity() != one) {
      throw_refusal(EINVAL, "collector_cpus (TANDEM_COLLECTOR_CPUS) names CPU " +
                                std::to_string(cpu) +
                                ", which this process cannot use; name only CPUs that are online "
                                "and in its cpuset");
    }
    all |= one;
  }
  set_thread_affinity(all);
}

// From Linux 6.12, a thread that wakes takes the core at once from one whose slice is longer. Its
// share of the core stays the same. Older kernels ignore the request, and a refusal does no harm.
void ask_for_short_slices() {
  constexpr std::uint64_t kSliceNanoseconds = 500'000;  // the shortest default is 700 us
  // The kernel's sched_attr, whose own header clashes with <sched.h>.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.runtime = kSliceNanoseconds;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

void apply_thread_policy(const ThreadPolicy& policy) {
  if (!policy.cpus.empty()) confine_to(policy.cpus);
  // On Linux a nice value belongs to one thread.
  if (policy.nice && setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), *policy.nice) != 0) {
    throw_refusal(errno,
                  "the kernel refused collector_nice (TANDEM_COLLECTOR_NICE); give a higher value, "
                  "raise RLIMIT_NICE (ulimit -e), or grant CAP_SYS_NICE");
  }
  if (policy.realtime_priority == 0) {
    ask_for_short_slices();
    return;
  }
  // Round robin, so that Tandem's threads take turns if they share a core.
  const sched_param parameters{.sched_priority = policy.realtime_priority};
  if (const int error = pthread_setschedparam(pthread_self(), SCHED_RR, &parameters)) {
    throw_refusal(error,
                  "the kernel refused collector_realtime_priority "
                  "(TANDEM_COLLECTOR_REALTIME_PRIORITY); raise RLIMIT_RTPRIO (ulimit -r), or grant "
                  "CAP_SYS_NICE, in a cgroup that has real-time runtime");
  }
}

}  // namespace tandem::detail::arch
