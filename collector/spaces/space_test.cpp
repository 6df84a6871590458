// Many threads may sleep at once on their way to a new region: in the kernel's one lock for a
// process's mappings, or anywhere else that a page fault or the scheduler stops them.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <thread>
#include <utility>
#include <variant>

#include "collector/spaces/body_space.h"
#include "collector/spaces/copying_space.h"
#include "collector/spaces/mark_sweep_space.h"
#include "collector/testing/steered_thread.h"

namespace tandem::detail::space_test {

// A thread that sleeps in its first mprotect() for as long as this lives.
class Sleeper {
 public:
  explicit Sleeper(const std::function<void()>& work)
      : thread_([this, work] {
          own = this;
          work();
        }) {
    is_asleep_.get_future().wait();
  }
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper() { may_wake_.set_value(); }

  static void sleep_if_due() {
    if (Sleeper* sleeper = std::exchange(own, nullptr)) {
      sleeper->is_asleep_.set_value();
      sleeper->may_wake_.get_future().wait();
    }
  }

 private:
  static inline thread_local Sleeper* own = nullptr;
  std::promise<void> is_asleep_;
  std::promise<void> may_wake_;
  std::jthread thread_;
};

enum class SleepsIn : std::uint8_t { mprotect, its_search };

class SleepingCrowd : public testing::TestWithParam<SleepsIn> {
 public:
  static constexpr std::size_t kCap = std::size_t{16} << 20;

  void SetUp() override {
    if (GetParam() == SleepsIn::mprotect) return;
    // With regions ready, no thread has a reason of its own to look again.
    while (pool.ready_bytes() < kCap / 2) ASSERT_TRUE(pool.commit_some());
  }

  // Six requests fit in one run of `run_length` regions.
  void expect_sharing(std::size_t run_length, const std::function<bool()>& allocate) const {
    const auto work = [&] { EXPECT_TRUE(allocate()); };
    std::deque<std::variant<Sleeper, test::SteeredThread>> crowd;
    while (crowd.size() < 6) {
      if (GetParam() == SleepsIn::mprotect) {
        crowd.emplace_back(std::in_place_type<Sleeper>, work);
      } else {
        crowd.emplace_back(std::in_place_type<test::SteeredThread>, Point::found_no_room, work);
      }
    }
    EXPECT_EQ(pool.used_bytes(), 0U);
    while (!crowd.empty()) crowd.pop_front();
    EXPECT_EQ(pool.used_bytes(), run_length * kRegionBytes);
  }

  RegionPool pool{
      {.cap_bytes = kCap, .address_space_bytes = 4 * kCap, .huge_pages = false, .poison = false}};
};

TEST_P(SleepingCrowd, HoldsNoBuffersAndThenSharesARegion) {
  CopyingSpace space(pool);
  expect_sharing(1, [&] {
    HoleCache holes;
    return !space.carve({64, kLineBytes, Colour::from_space, Taker::mutator}, holes).buffer.empty();
  });
}

TEST_P(SleepingCrowd, HoldsNoCellsAndThenSharesARegion) {
  MarkSweepSpace space(pool);
  expect_sharing(1, [&] { return space.take_cells(3, kLineBytes, Colour::from_space).free != 0; });
}

TEST_P(SleepingCrowd, HoldsNoBodiesAndThenSharesARun) {
  BodySpace space(pool);
  expect_sharing(4, [&] {
    return space.allocate(nullptr, 100'000, Contents::arbitrary, Colour::from_space,
                          Taker::mutator) != nullptr;
  });
}

INSTANTIATE_TEST_SUITE_P(In, SleepingCrowd,
                         testing::Values(SleepsIn::mprotect, SleepsIn::its_search),
                         [](const testing::TestParamInfo<SleepsIn>& place) {
                           return place.param == SleepsIn::mprotect ? "mprotect" : "its_search";
                         });

}  // namespace tandem::detail::space_test

// A sanitizer may call it before the sanitizer itself is ready.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
extern "C" __attribute__((no_sanitize("address", "thread", "undefined"))) int mprotect(
    void* address, std::size_t bytes, int protection) noexcept {
  tandem::detail::space_test::Sleeper::sleep_if_due();
  return static_cast<int>(syscall(SYS_mprotect, address, bytes, protection));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
