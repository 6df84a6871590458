// The options that pre-fault, keep and lock the heap, checked against the kernel's own figures.

#include <sys/mman.h>

#include <fstream>
#include <system_error>
#include <vector>

#include "collector/runtime/runtime.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/unprivileged.h"

namespace tandem::test::residency_test {
namespace {

namespace arch = detail::arch;

std::size_t resident_heap_bytes(
    const detail::RegionPool& pool = detail::Runtime::current().parts.pool) {
  const arch::Bytes heap = pool.touched_memory();
  // Under an emulator the kernel's pages may be smaller than those that the program is told of,
  // and a touch brings in only the first of them. So ask about the start of each page.
  std::vector<unsigned char> parts(arch::page_bytes() / (4 * kKiB));
  std::size_t resident = 0;
  for (std::size_t offset = 0; offset < heap.size(); offset += arch::page_bytes()) {
    // qemu refuses to answer for a closed section, which has no pages.
    if (mincore(heap.data() + offset, 1, parts.data()) != 0) continue;
    if ((parts.front() & 1U) != 0) resident += arch::page_bytes();
  }
  return resident;
}

std::size_t bytes_in(const char* file, std::string_view field) {
  std::ifstream figures(file);
  for (std::string word; figures >> word && word != field;) {
  }
  std::size_t kibibytes = 0;
  EXPECT_TRUE(figures >> kibibytes) << field;
  return kibibytes * kKiB;
}

std::size_t locked_bytes() { return bytes_in("/proc/self/status", "VmLck:"); }

bool can_lock(std::size_t bytes) {
  const arch::Mapping trial(bytes);
  return arch::lock_pages({trial.data(), bytes}) == 0;
}

void use_and_drop(Heap& heap, std::size_t bytes) {
  make_rooted_array<char>(bytes);
  heap.compact();
}

// All at once, they would be a long stall.
TEST(Residency, AMutatorThatOutrunsThePagerTakesNoFaultAheadOfUse) {
  for (const std::size_t cap : {8 * kMiB, 64 * kMiB}) {  // the larger has steps of a huge page
    detail::RegionPool pool(
        {.cap_bytes = cap, .address_space_bytes = cap, .huge_pages = true, .poison = false});
    ASSERT_NE(pool.take(1, detail::Taker::mutator).region, nullptr);
    EXPECT_EQ(resident_heap_bytes(pool), 0U);
    // It begins within one section, and ends within another.
    ASSERT_NE(pool.take(19, detail::Taker::mutator).region, nullptr);
    EXPECT_EQ(resident_heap_bytes(pool), 19 * detail::kRegionBytes);
  }
}

TEST(Residency, ByDefaultFreeMemoryGoesBack) {
  Heap heap({.max_heap_bytes = 32 * kMiB});
  use_and_drop(heap, 24 * kMiB);
  EXPECT_LT(resident_heap_bytes(), 16 * kMiB);
}

TEST(Residency, PrefaultedMemoryIsThereAtOnceAndStays) {
  Heap heap({.max_heap_bytes = 32 * kMiB, .prefault_bytes = 16 * kMiB});
  EXPECT_GE(resident_heap_bytes(), 16 * kMiB);
  use_and_drop(heap, 12 * kMiB);
  EXPECT_EQ(heap.stats().mutator_commits, 0U);
  EXPECT_GE(resident_heap_bytes(), 16 * kMiB);
}

TEST(Residency, PrefaultingAllOfTheCapStaysWithinIt) {
  Heap heap({.max_heap_bytes = 16 * kMiB, .prefault_bytes = 16 * kMiB});
  EXPECT_GE(resident_heap_bytes(), 12 * kMiB);
  use_and_drop(heap, 8 * kMiB);
  EXPECT_LE(heap.stats().committed_bytes, 16 * kMiB);
}

TEST(Residency, KeptMemoryOutlastsCompaction) {
  Heap heap({.max_heap_bytes = 32 * kMiB, .keep_resident = true});
  use_and_drop(heap, 24 * kMiB);
  EXPECT_GE(resident_heap_bytes(), 24 * kMiB);
}

TEST(Residency, LockedMemoryGrowsWithTheHeapAndEndsWithIt) {
  if (!can_lock(6 * kMiB)) GTEST_SKIP() << "this process may not lock 6 MiB";
  const std::size_t before = locked_bytes();
  {
    Heap heap({.max_heap_bytes = 6 * kMiB, .lock_memory = true});
    use_and_drop(heap, 3 * kMiB);
    EXPECT_GE(locked_bytes() - before, 3 * kMiB);
    EXPECT_LE(locked_bytes() - before, 6 * kMiB);
  }
  EXPECT_EQ(locked_bytes(), before);
}

TEST(Residency, LockedMemoryThatMustMakeWayIsUnlocked) {
  if (!can_lock(6 * kMiB)) GTEST_SKIP() << "this process may not lock 6 MiB";
  const std::size_t before = locked_bytes();
  detail::RegionPool pool({.cap_bytes = 6 * kMiB,
                           .address_space_bytes = 24 * kMiB,
                           .huge_pages = false,
                           .poison = false});
  pool.set_residency({.prefault_bytes = 4 * kMiB, .is_locked = true});
  while (pool.release_some()) {
  }
  EXPECT_LT(locked_bytes() - before, kMiB);
}

TEST(Residency, ARefusedLockNamesTheLimit) {
  expect_without(RLIMIT_MEMLOCK, [] {
    return throws<std::system_error>("RLIMIT_MEMLOCK",
                                     [] { const Heap heap({.lock_memory = true}); });
  });
}

TEST(Residency, ALockThatIsRefusedLaterIsReportedAndTheHeapGoesOn) {
  if (!can_lock(6 * kMiB)) GTEST_SKIP() << "this process may not lock 6 MiB";
  const auto child = [] {
    Reports reports;
    const Heap heap({.max_heap_bytes = 6 * kMiB,
                     .report = [&](std::string_view line) { reports.add(line); },
                     .lock_memory = true});
    give_up(RLIMIT_MEMLOCK);
    const Root<Node> list = make_list(3 * kMiB / kNodeBytes);
    const bool is_sound = is_list(list, 3 * kMiB / kNodeBytes);
    std::_Exit(is_sound && contains(reports.take(), "RLIMIT_MEMLOCK") ? 0 : 1);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "");
}

TEST(Residency, WithoutHugePagesNoneAreTaken) {
  const auto huge_bytes = [] { return bytes_in("/proc/self/smaps_rollup", "AnonHugePages:"); };
  const std::size_t before = huge_bytes();
  const Heap heap({.max_heap_bytes = 128 * kMiB, .huge_pages = false, .prefault_bytes = 64 * kMiB});
  EXPECT_LT(huge_bytes(), before + (32 * kMiB));  // stacks and malloc may get a few
}

}  // namespace
}  // namespace tandem::test::residency_test
