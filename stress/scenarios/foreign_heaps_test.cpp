// Random graphs across two heaps, with duplicate edges and callbacks, mutated while rounds run.

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "stress/harness/two_heaps.h"
#include "stress/scenarios/scenario.h"

namespace tandem::scenarios::foreign_heaps_test {

TANDEM_SCENARIO_SUITE(ForeignHeaps);

TEST_P(ForeignHeaps, SurvivorsAreThoseThatAnOracleReaches) {
  Heap heap(options(256 << 20));
  stress::TwoHeaps graph(
      heap, {.period = std::chrono::milliseconds(1), .slice_steps = 32},
      [](bool holds, const char* otherwise) { ASSERT_TRUE(holds) << otherwise; });
  std::size_t deaths = 0;
  for (std::size_t epoch = 0; epoch < scaled(4, 200) && !HasFailure(); ++epoch) {
    std::atomic<std::size_t> mutations{0};
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (std::size_t index = 0; index < 3; ++index) {
      threads.emplace_back([&, seed = epoch * 3 + index] {
        stress::Random random(seed);
        for (int step = 0; step < 500; ++step, ++mutations) {
          if (step % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
          const ForeignLock lock(graph.toys);
          graph.mutate(random);
        }
      });
    }
    while (mutations < 1500) graph.bridge->collect();
    threads.clear();
    deaths += graph.compare_with_oracle();
  }
  EXPECT_GT(deaths, 100U);
}

}  // namespace tandem::scenarios::foreign_heaps_test
