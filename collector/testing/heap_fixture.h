#pragma once

// The fixture that gives a test a Heap, and runs it in each mode: a plan, with or without `stress`.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <ostream>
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

// A plan, with or without `stress`.
struct Mode {
  static const Mode moving, non_moving, generational;
  static const Mode moving_stress, non_moving_stress, generational_stress;

  bool operator==(const Mode&) const = default;

  std::string_view name;
  Plan plan;  // for an added plan, the one that it is most like
  bool stress = false;
  void (*use_added_plan)(bool is_used) = nullptr;
};
inline constexpr Mode Mode::moving{"moving", Plan::moving};
inline constexpr Mode Mode::non_moving{"non_moving", Plan::non_moving};
inline constexpr Mode Mode::generational{"generational", Plan::generational};
inline constexpr Mode Mode::moving_stress{"moving_stress", Plan::moving, true};
inline constexpr Mode Mode::non_moving_stress{"non_moving_stress", Plan::non_moving, true};
inline constexpr Mode Mode::generational_stress{"generational_stress", Plan::generational, true};

inline void PrintTo(const Mode& mode, std::ostream* out) { *out << mode.name; }  // NOLINT(*-naming)
inline std::string mode_name(const ::testing::TestParamInfo<Mode>& mode) {
  return std::string(mode.param.name);
}

// A test file may add to these as the program starts. GoogleTest reads them later, in main().
inline std::vector<Mode>& all_modes() {
  static std::vector modes{Mode::moving,        Mode::non_moving,        Mode::generational,
                           Mode::moving_stress, Mode::non_moving_stress, Mode::generational_stress};
  return modes;
}

inline auto moving_plan() { return ::testing::Values(Mode::moving, Mode::generational); }
inline auto every_plan() {
  return ::testing::Values(Mode::moving, Mode::non_moving, Mode::generational);
}
// For the tests that must pass whatever the plan.
inline auto every_mode() { return ::testing::ValuesIn(all_modes()); }

// For tests that make their own Heap.
class ModeFixture : public ::testing::TestWithParam<Mode> {
 public:
  ModeFixture() {
    if (GetParam().use_added_plan != nullptr) GetParam().use_added_plan(true);
  }
  ModeFixture(const ModeFixture&) = delete;
  ModeFixture& operator=(const ModeFixture&) = delete;
  ~ModeFixture() override {
    if (GetParam().use_added_plan != nullptr) GetParam().use_added_plan(false);
  }

  static Plan plan() { return GetParam().plan; }
  static bool moves() { return plan() != Plan::non_moving; }
  static bool is_stressed() { return GetParam().stress; }

  // Admission is patient, so that a slow machine cannot make a test meet the cap.
  Options options(std::size_t cap_bytes = 32 * kMiB) {
    return {.max_heap_bytes = cap_bytes,
            .stress = is_stressed(),
            .plan = plan(),
            .max_admission_wait = std::chrono::minutes(1),
            .slow_scope_threshold = std::chrono::hours(1),
            .report = [this](std::string_view line) { reports.add(line); }};
  }
  Options with_workers(std::size_t workers) {
    Options settings = options(64 * kMiB);
    settings.workers = workers;
    return settings;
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
