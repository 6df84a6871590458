// The heap's addresses, in a process under `ulimit -v`, `ulimit -d` or mlockall(). golang/go 38010

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <system_error>

#include "collector/runtime/runtime.h"
#include "stress/scenarios/hoard.h"
#include "stress/scenarios/scenario.h"

// Sanitizers need terabytes of addresses, and qemu keeps no limit.
#if TANDEM_PLAIN_BUILD

namespace tandem::scenarios {
namespace {

TANDEM_SCENARIO_SUITE(AddressLimits);

// Takes addresses for the rest of the process's life.
bool try_reserve(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
         MAP_FAILED;
}

void set_address_limit(rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min(bytes, limit.rlim_max);
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

// A limit at the process's present size would not do while other threads run. A thread's first
// malloc maps 128 MiB for a moment and keeps half, so the other half could be left to spare.
void refuse_all_new_mappings() { set_address_limit(0); }

TEST_P(AddressLimits, AHeapFitsInWhatTheHostHasLeftAndCanBeFilled) {
  constexpr std::size_t kSpare = 120 * kMiB;
  for (const std::size_t cap : {std::size_t{0}, 32 * kMiB}) {
    const Outcome outcome = run_forked([&] {
      ASSERT_TRUE(try_reserve(2048 * kMiB));  // as a host does that maps a large file
      set_address_limit(virtual_bytes() + kSpare);
      ASSERT_FALSE(try_reserve(4 * 32 * kMiB)) << "the usual reservation would fit";
      Heap heap(options(cap));
      const std::size_t cap_in_force = heap.stats().max_heap_bytes;
      EXPECT_GE(cap_in_force, kSpare / 10);
      for (const std::size_t piece_bytes : {kKiB, 300 * kKiB}) {
        EXPECT_GE(Hoard(piece_bytes).intact_bytes(), cap_in_force / 4);
        heap.collect();
      }
      churn(cap_in_force);
    });
    EXPECT_TRUE(ended_with(outcome, "exit 0")) << "with a cap of " << cap;
  }
}

// The limit rises in small steps, so that each mapping and each thread is refused in its turn.
TEST_P(AddressLimits, AHeapThatDoesNotFitIsRefusedClearlyAndLeavesNothingBehind) {
  const Outcome outcome = run_forked([] {
    Options settings = options(8 * kMiB);
    settings.workers = 2;
    const std::size_t bytes_before = virtual_bytes();
    std::size_t refusals = 0;
    std::optional<Heap> heap;
    while (!heap) {
      ASSERT_LT(refusals, 1000U) << "the refused Heaps have kept their addresses";
      set_address_limit(bytes_before + ((refusals + 1) * kMiB));
      try {
        heap.emplace(settings);
      } catch (const std::system_error& error) {
        ASSERT_NE(std::string_view(error.what()).find("ulimit -v"), std::string_view::npos)
            << error.what();
        ++refusals;
      }
    }
    EXPECT_GE(refusals, 8U);
    set_address_limit(RLIM_INFINITY);  // for the test's own threads
    expect_working_collector(*heap);
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

TEST_P(AddressLimits, CyclesGoOnWhenTheHostHasTakenTheLastAddress) {
  const Outcome outcome = run_forked([] {
    Options settings = options(32 * kMiB);
    settings.slow_scope_threshold = std::chrono::nanoseconds(1);  // a report needs malloc too
    settings.report = [](std::string_view) {};
    Heap heap(settings);
    std::vector<Root<Link>> roots;
    roots.reserve(kMiB);
    Traffic traffic(2);
    traffic.wait_for_steps(1000);  // a thread's first Scope needs malloc
    refuse_all_new_mappings();
    ASSERT_FALSE(try_reserve(64 * kKiB));

    // The table of handles cannot grow.
    const auto fill_roots = [&] {
      const Scope scope;
      Link* chain = make_chain(1, 100);
      while (roots.size() < roots.capacity()) roots.emplace_back(chain);
    };
    EXPECT_THROW(fill_roots(), std::bad_alloc);
    for (int round = 0; round < 3; ++round) {
      traffic.wait_for_steps(5000);
      heap.compact();
    }
    EXPECT_EQ(traffic.stop(), 0U);
    EXPECT_EQ(heap.stats().objects_moved != 0, moves());
    const Scope scope;
    EXPECT_TRUE(is_chain(roots.back().get(), 1, 100));
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

void leave_spare_data(std::size_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(writable_bytes() + bytes, limit.rlim_max);
  ASSERT_EQ(setrlimit(RLIMIT_DATA, &limit), 0);
}

// Threads' stacks, and malloc's arenas, which are reserved 64 MiB at a time.
constexpr std::size_t kThreadsWrite = 64 * kMiB;
constexpr std::size_t kThreadsDump = 512 * kMiB;

TEST_P(AddressLimits, OnlyCommittedMemoryIsWritableOrDumped) {
  const std::size_t writable_before = writable_bytes();
  const std::size_t dumped_before = dumped_bytes();
  Options settings = options(16384 * kMiB);
  settings.workers = 1;
  Heap heap(settings);
  EXPECT_LT(writable_bytes(), writable_before + kThreadsWrite);
  EXPECT_LT(dumped_bytes(), dumped_before + kThreadsDump);
  // A thread may get its arena at any time, so from here on only the heap's own addresses count.
  const detail::HeapMap map = detail::Runtime::current().parts.pool.table().map();
  const auto dumped_heap_bytes = [&] { return dumped_bytes(map.base, map.base + map.bytes); };

  // The array that stays lies above the one that goes, so the heap has a gap.
  constexpr std::size_t kBytes = 64 * kMiB;
  Pin<Words> kept;
  std::size_t writable = 0;
  std::size_t dumped = 0;
  {
    const Scope scope;
    make_array_for_overwrite<char>(kBytes);
    kept = Pin<Words>(make_pattern(1, 4 * kMiB));
    writable = writable_bytes();
    dumped = dumped_heap_bytes();
    EXPECT_GE(dumped, kBytes) << "a core dump would lack the heap";
  }
  EXPECT_TRUE(eventually([&] {
    heap.compact();
    // For a while after the burst, the pager commits as much again for the next.
    return dumped_heap_bytes() < dumped - (kBytes / 2) &&
           writable_bytes() < writable - (kBytes / 2);
  }));
  const Scope scope;
  EXPECT_TRUE(is_pattern(kept.get(), 1));
}

TEST_P(AddressLimits, TheDefaultCapFitsUnderTheLimitOnData) {
  const Outcome outcome = run_forked([] {
    constexpr std::size_t kSpare = 2 * kThreadsWrite;
    leave_spare_data(kSpare);
    Options settings = options(0);
    settings.workers = 1;
    Heap heap(settings);
    const std::size_t cap = heap.stats().max_heap_bytes;
    ASSERT_LE(cap, kSpare / 2);
    EXPECT_GE(Hoard(300 * kKiB).intact_bytes(), kSpare / 8);
    heap.collect();
    churn(kMiB);
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

TEST_P(AddressLimits, MemoryThatTheKernelRefusesIsReportedAndTheHeapGoesOn) {
  if (is_stressed()) GTEST_SKIP() << "`stress` cannot go on once it is refused a free region";
  const Outcome outcome = run_forked([] {
    std::atomic<bool> is_reported = false;
    Options settings = options(1024 * kMiB);
    settings.workers = 1;
    settings.report = [&](std::string_view line) {
      if (line.find("ulimit -d") != std::string_view::npos) is_reported = true;
    };
    Heap heap(settings);
    churn(kMiB);
    leave_spare_data(32 * kMiB);
    {
      const Scope scope;
      EXPECT_EQ(try_make_array<char>(256 * kMiB), nullptr);
    }
    EXPECT_LT(heap.stats().committed_bytes, 128 * kMiB);
    EXPECT_TRUE(eventually([&] { return is_reported.load(); }));
    heap.compact();
    const Scope scope;
    EXPECT_TRUE(is_pattern(make_pattern(1, 4 * kMiB), 1));
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

constexpr int kCannotLock = 77;

// golang/go 28114
TEST_P(AddressLimits, AHostThatLocksAllItsMemoryGetsOnlyWhatIsCommitted) {
  for (const bool locks_first : {true, false}) {
    const Outcome outcome = run_forked([&] {
      constexpr std::size_t kCap = 256 * kMiB;
      const auto lock_all = [] {
        if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) _exit(kCannotLock);
      };
      lock_all();
      const std::size_t before = resident_bytes();
      if (!locks_first) munlockall();
      Options settings = options(kCap);
      settings.workers = 1;
      Heap heap(settings);
      if (!locks_first) lock_all();
      const std::size_t at_start = resident_bytes();
      EXPECT_LT(at_start, before + kCap / 2);

      for (int round = 0; round < 2; ++round) {
        {
          const Scope scope;
          const auto view = make_array<std::uint64_t>(4 * kMiB)->write();
          EXPECT_EQ(std::ranges::count(view, 0U), std::ssize(view));
          std::ranges::fill(view, 1U);
        }
        EXPECT_TRUE(eventually([&] {
          heap.compact();
          return resident_bytes() < at_start + (24 * kMiB);
        }));
      }
    });
    if (ended_with(outcome, "exit " + std::to_string(kCannotLock))) {
      GTEST_SKIP() << "this process may not lock all its memory";
    }
    EXPECT_TRUE(ended_with(outcome, "exit 0")) << locks_first;
  }
}

// Locals take the spare handles first. Those that find none say so, and can be used again.
TEST_P(AddressLimits, AScopeEndsThoughItsLocalsCanGetNoHandles) {
  const Outcome outcome = run_forked([] {
    Heap heap(options(32 * kMiB));
    std::vector<Root<Link>> roots;
    roots.reserve(4 * kMiB);
    churn(kKiB);
    Local<Link> one;
    refuse_all_new_mappings();
    {
      const Scope scope;
      Link* chain = make_chain(1, 100);
      EXPECT_THROW(while (roots.size() < roots.capacity()) roots.emplace_back(chain),
                   std::bad_alloc);
      one = make_chain(2, 100);
    }
    std::array<Local<Link>, 2000> many;
    {
      const Scope scope;
      for (Local<Link>& local : std::span(many).subspan(1)) local = one;
    }
    set_address_limit(RLIM_INFINITY);
    heap.compact();
    {
      const Scope scope;
      EXPECT_TRUE(is_chain(one.get(), 2, 100));
      EXPECT_TRUE(is_chain(many.back().get(), 2, 100));
      EXPECT_EQ(many[0].get(), nullptr);
      EXPECT_THROW(static_cast<void>(many[1].get()), std::bad_alloc);
      many[1] = make_chain(3, 100);
    }
    heap.compact();
    const Scope scope;
    EXPECT_TRUE(is_chain(many[1].get(), 3, 100));
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

}  // namespace
}  // namespace tandem::scenarios

#endif
