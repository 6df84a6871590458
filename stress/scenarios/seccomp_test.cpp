// A sandbox that refuses membarrier. sched-ext/scx 3809

#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "stress/scenarios/scenario.h"

namespace tandem::scenarios {
namespace {

TANDEM_SCENARIO_SUITE(Seccomp);

bool has_membarrier() { return syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) > 0; }

// For this thread and those that it starts; with SECCOMP_FILTER_FLAG_TSYNC, for all.
void refuse_membarrier(unsigned error, unsigned long flags = 0) {
  std::array<sock_filter, 4> filter{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                     {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_membarrier},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{filter.size(), filter.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program), 0);
  ASSERT_FALSE(has_membarrier());
}

bool can_filter() {
  const unsigned action = SECCOMP_RET_ERRNO;
  return syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
}

constexpr const char* kNoSeccomp = "there is no seccomp here, as under qemu";

TEST_P(Seccomp, RefusedBeforeLiburcuLoads) {
  if (!can_filter()) GTEST_SKIP() << kNoSeccomp;
  if (!has_membarrier()) {
    Heap heap(options(8 * kMiB));
    expect_working_collector(heap);
    return;
  }
  // This very test again, in a process that starts under the filter.
  const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
  const Outcome outcome = run_forked([&] {
    ASSERT_NO_FATAL_FAILURE(refuse_membarrier(ENOSYS));
    exec_program({"/proc/self/exe", "--gtest_filter=Seccomp." + name});
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0", "] 1 test."));
}

TEST_P(Seccomp, RefusedAfterLiburcuLoadsAndBeforeTheHeap) {
  if (!can_filter()) GTEST_SKIP() << kNoSeccomp;
  const Outcome outcome = run_forked([] {
    refuse_membarrier(EPERM, SECCOMP_FILTER_FLAG_TSYNC);
    Heap heap(options(8 * kMiB));
    expect_working_collector(heap);
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

TEST_P(Seccomp, RefusedToTheHostsThreadsWhileTheHeapRuns) {
  if (!can_filter()) GTEST_SKIP() << kNoSeccomp;
  const Outcome outcome = run_forked([] {
    Heap heap(options(8 * kMiB));
    refuse_membarrier(EPERM);
    expect_working_collector(heap);
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

TEST_P(Seccomp, RefusedToTheRunningCollectorItEndsTheProcessWithTheReason) {
  if (!can_filter() || !has_membarrier()) GTEST_SKIP() << kNoSeccomp;
  const Outcome outcome = run_forked([] {
    Heap heap(options(8 * kMiB));
    const ParkedCollector parked(heap, Point::roots_read);
    refuse_membarrier(EPERM, SECCOMP_FILTER_FLAG_TSYNC);
  });
  EXPECT_TRUE(ended_with(outcome, "signal " + std::to_string(SIGABRT), "membarrier was refused"));
}

}  // namespace
}  // namespace tandem::scenarios
