// Which pages a commit asks the kernel for. quanta_test.cpp has when a thread may keep its core.

#include "collector/heap/prefault.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "collector/testing/mappings.h"
#include "tandem/abi/layout.h"

namespace tandem::detail::prefault_test {
namespace {

using namespace std::chrono_literals;

// Whether the mapping that holds `address` is advised to take huge pages.
bool wants_huge_pages(const std::byte* address) {
  return std::ranges::any_of(test::kernel_mappings(), [&](const test::KernelMapping& mapping) {
    return mapping.start <= address_of(address) && address_of(address) < mapping.end &&
           mapping.has_flag("hg");
  });
}

class Prefaults : public ::testing::Test {
 public:
  void SetUp() override {
    const arch::Bytes advised = arch::ask_for_huge_pages(memory);
    if (!wants_huge_pages(memory.data())) GTEST_SKIP() << "this kernel takes no such advice";
    arch::refuse_huge_pages(advised);
  }

  static bool for_a_second(arch::Duration time) { return time <= 1s; }
  static bool for_no_time(arch::Duration time) { return time <= 0s; }

  arch::Mapping mapping{2 * arch::kHugePageBytes, arch::kHugePageBytes};
  arch::Bytes memory{mapping.data(), 2 * arch::kHugePageBytes};
  HugeFaultTime huge_fault_time;
};

TEST_F(Prefaults, AskForHugePagesOnlyWhileTheyLast) {
  {
    Prefault prefault(memory, huge_fault_time, for_a_second);
    EXPECT_TRUE(wants_huge_pages(memory.data()));
    prefault.touch(memory);
  }
  EXPECT_FALSE(wants_huge_pages(memory.data()));
  EXPECT_GT(huge_fault_time.expected(), 0s);
}

TEST_F(Prefaults, TakeSmallPagesIfAHugeOneWouldKeepTheCoreTooLong) {
  huge_fault_time.note(2s);
  Prefault prefault(memory, huge_fault_time, for_a_second);
  EXPECT_FALSE(wants_huge_pages(memory.data()));
  prefault.touch(memory);
  EXPECT_GT(huge_fault_time.expected(), 1s);
}

TEST_F(Prefaults, TryHugePagesAgainAfterManySmallCommits) {
  huge_fault_time.note(2s);
  int commits = 0;
  for (; commits < 1000 && huge_fault_time.expected() > 1s; ++commits) {
    const Prefault prefault(memory, huge_fault_time, for_a_second);
  }
  EXPECT_GT(commits, 100);
  const Prefault prefault(memory, huge_fault_time, for_a_second);
  EXPECT_TRUE(wants_huge_pages(memory.data()));
}

TEST_F(Prefaults, ChangeToSmallPagesAfterTheFirstSlowFault) {
  Prefault prefault(memory, huge_fault_time, for_no_time);
  EXPECT_TRUE(wants_huge_pages(memory.data()));
  prefault.touch(memory);
  EXPECT_FALSE(wants_huge_pages(memory.data() + arch::kHugePageBytes));
}

TEST(HugeFaults, ASlowOneIsOutweighedOnlyByManyQuickOnes) {
  HugeFaultTime time;
  time.note(3ms);
  for (int fault = 0; fault < 20; ++fault) time.note(100us);
  EXPECT_GT(time.expected(), 1ms);
  for (int fault = 0; fault < 100; ++fault) time.note(100us);
  EXPECT_EQ(time.expected(), 100us);
}

}  // namespace
}  // namespace tandem::detail::prefault_test
