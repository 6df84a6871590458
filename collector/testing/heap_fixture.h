#pragma once

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "collector/testing/objects.h"

namespace tandem::test {

// The lines that a Heap has reported.
class Reports {
 public:
  void add(std::string_view line) {
    const std::lock_guard lock(mutex_);
    lines_.emplace_back(line);
    added_.notify_all();
  }

  // Waits for one if there is none.
  std::string take() {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [this] { return !lines_.empty(); });
    std::string line = lines_.front();
    lines_.pop_front();
    return line;
  }

 private:
  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::string> lines_;
};

// The plans in their own order, and then the same under `stress`.
enum class Mode : std::uint8_t {
  moving,
  non_moving,
  generational,
  moving_stress,
  non_moving_stress,
  generational_stress
};

inline std::string mode_name(const ::testing::TestParamInfo<Mode>& mode) {
  constexpr std::array kNames{"moving",        "non_moving",        "generational",
                              "moving_stress", "non_moving_stress", "generational_stress"};
  return kNames.at(static_cast<std::size_t>(mode.param));
}

inline auto moving_plan() { return ::testing::Values(Mode::moving, Mode::generational); }
inline auto every_plan() {
  return ::testing::Values(Mode::moving, Mode::non_moving, Mode::generational);
}
inline auto every_mode() {
  return ::testing::Values(Mode::moving, Mode::non_moving, Mode::generational, Mode::moving_stress,
                           Mode::non_moving_stress, Mode::generational_stress);
}

// For tests that make their own Heap.
class ModeFixture : public ::testing::TestWithParam<Mode> {
 public:
  static Plan plan() { return static_cast<Plan>(static_cast<int>(GetParam()) % 3); }
  static bool moves() { return plan() != Plan::non_moving; }
  static bool is_stressed() { return GetParam() >= Mode::moving_stress; }

  // Admission is patient, so that a slow machine cannot make a test meet the cap.
  Options options(std::size_t cap_bytes = 32 * kMiB) {
    return {.max_heap_bytes = cap_bytes,
            .stress = is_stressed(),
            .plan = plan(),
            .max_admission_wait = std::chrono::minutes(1),
            .slow_scope_threshold = std::chrono::hours(1),
            .report = [this](std::string_view line) { reports.add(line); }};
  }

  Reports reports;
  std::atomic<int> deaths{0};
};

class HeapFixture : public ModeFixture {
 public:
  int deaths_after_a_cycle() {
    heap.collect();
    heap.drain_finalizers();
    return deaths;
  }

  // Inside a Scope. A Node whose loss shows in `deaths`.
  Node* make_watched_node(std::size_t value) {
    Node* node = make<Node>(value);
    node->mortal = make<Mortal>(deaths);
    return node;
  }

  Heap heap{options()};
};

inline ::testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

// Whether `action` throws an `Error` whose message has `part` in it.
template <class Error>
::testing::AssertionResult throws(std::string_view part, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return contains(error.what(), part);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

// Runs `work(index)` on `count` threads, and compacts the heap until they have all finished.
inline void run_beside_compaction(Heap& heap, std::size_t count,
                                  const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> running{count};
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      work(index);
      --running;
    });
  }
  while (running != 0) heap.compact();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace tandem::test
