// Random graphs across two heaps, with duplicate edges and callbacks, mutated while rounds run.

#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <stdexcept>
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

TEST_P(ForeignHeaps, AChildThatIsForkedDuringARoundNeverWaitsForIt) {
  Heap heap(options(32 << 20));
  test::ToyHeap toys;
  std::promise<void> is_in_round;
  std::promise<void> has_forked;
  std::optional<Bridge> bridge(std::in_place, heap, toys);
  Root<Peer> kept;
  {
    const ForeignLock lock(toys);
    test::Toy* held = toys.make();
    test::Toy* dropped = toys.make();
    dropped->on_free = [&] {
      toys.unlock();
      is_in_round.set_value();
      has_forked.get_future().wait();
      toys.lock();
    };
    {
      const Scope scope(no_wait);
      kept = bridge->peer(held);
      (void)bridge->peer(dropped);
    }
    toys.release(held);
    toys.release(dropped);
  }
  const std::jthread collecting([&] { bridge->collect(); });
  is_in_round.get_future().wait();
  const Outcome outcome = run_forked([&] {
    EXPECT_THROW(bridge->collect(), std::logic_error);
    bridge.reset();
    EXPECT_EQ(toys.live.size(), 1U);
  });
  has_forked.set_value();
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

}  // namespace tandem::scenarios::foreign_heaps_test
