#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>
#include <vector>

#include "latency/measure/histogram.h"
#include "latency/measure/probe.h"
#include "latency/measure/stall_meter.h"
#include "latency/measure/window.h"

namespace tandem::latency {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(Histogram, BucketEdgeIsJustAboveEveryValue) {
  for (int bit = 0; bit < 63; ++bit) {
    const Nanos power(Nanos::rep{1} << bit);
    for (const Nanos value : {power - 1ns, power, power + 1ns, power + (power / 3)}) {
      Histogram histogram;
      histogram.add(value);
      histogram.add(Nanos::max());
      EXPECT_GE(histogram.quantile(0.5), value);
      EXPECT_LE(histogram.quantile(0.5), value + (value / 32));
    }
  }
}

TEST(Histogram, QuantilesTurnAtTheExactCount) {
  Histogram histogram;
  for (int i = 0; i < 9999; ++i) histogram.add(10ns);
  histogram.add(1'234'567ns);
  EXPECT_EQ(histogram.quantile(0.9999), 10ns);
  EXPECT_EQ(histogram.quantile(0.99991), 1'234'567ns);
  EXPECT_EQ(Histogram().quantile(0.5), 0ns);
}

TEST(Histogram, MergeAddsCountsAndKeepsTheMaximum) {
  Histogram first;
  Histogram second;
  first.add(5ns);
  second.add(5ns);
  second.add(1001ns);
  first.merge(second);
  EXPECT_EQ(first.count(), 3);
  EXPECT_THAT(first.buckets(), ElementsAre(FieldsAre(5ns, 2), FieldsAre(1001ns, 1)));
}

TEST(Mmu, NeedsARunAsLongAsTheWindow) {
  EXPECT_EQ(minimum_utilisation({}, 9ms, 10ms), std::nullopt);
  EXPECT_EQ(minimum_utilisation({}, 10ms, 10ms), 1.0);
}

TEST(Mmu, AgreesWithTryingEveryWindow) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Pause> pauses;
    std::vector<int> paused;  // By nanosecond.
    while (paused.size() < 100) {
      paused.resize(paused.size() + (random() % 20), 0);
      const std::size_t length = 1 + (random() % 10);
      pauses.push_back({Nanos(paused.size()), Nanos(length)});
      paused.resize(paused.size() + length, 1);
    }
    const auto window = static_cast<std::ptrdiff_t>(1 + (random() % 100));
    std::ptrdiff_t least = window;
    for (auto first = paused.begin(); paused.end() - first >= window; ++first) {
      least = std::min(least, std::count(first, first + window, 0));
    }
    EXPECT_NEAR(minimum_utilisation(pauses, Nanos(paused.size()), Nanos(window)).value_or(-1),
                static_cast<double>(least) / static_cast<double>(window), 1e-9);
  }
}

// A thread whose life the test dictates.
class ScriptedProbe final : public Probe {
 public:
  void compute(Nanos time) {
    now_ += time;
    usage_.on_cpu += time;
  }
  void be_preempted(Nanos time) {
    now_ += time;
    usage_.queued += time;
  }
  void wait(Nanos time) {
    now_ += time;
    ++usage_.waits;
  }
  void lose_to_host(Nanos time) { now_ += time; }

  Nanos now() override {
    compute(clock_cost);
    return now_;
  }

  ThreadUsage usage() override {
    ++samples;
    be_preempted(std::exchange(preemption_in_next_sample, 0ns));
    return usage_;
  }

  Nanos clock_cost{};
  Nanos preemption_in_next_sample{};
  int samples = 0;

 private:
  Nanos now_ = 1000s;
  ThreadUsage usage_;
};

class Attribution : public testing::Test {
 protected:
  void observe() { meter.observe(probe.now()); }

  // The arguments are the fields of Stall.
  void expect_stall(Nanos start, Nanos length, Nanos own, Nanos queued) {
    observe();
    EXPECT_THAT(meter.stalls(), ElementsAre(FieldsAre(start, length, own, queued)));
  }

  ScriptedProbe probe;
  StallMeter meter{probe, 20us};
};

TEST_F(Attribution, ComputingAndWaitingAreOwn) {
  probe.compute(1ms);
  probe.wait(2ms);
  expect_stall(0ms, 3ms, 3ms, 0ms);
}

TEST_F(Attribution, PreemptionAndStealAreTheMachines) {
  probe.compute(1ms);
  probe.be_preempted(2ms);
  probe.lose_to_host(4ms);
  expect_stall(0ms, 7ms, 1ms, 2ms);
}

TEST_F(Attribution, BesideAWaitOnlyQueueingIsExcused) {
  probe.wait(1ms);
  probe.be_preempted(2ms);
  probe.lose_to_host(4ms);
  expect_stall(0ms, 7ms, 5ms, 2ms);
}

TEST_F(Attribution, EarlierFastOperationsAreNotCharged) {
  for (int i = 0; i < 900; ++i) {
    probe.compute(1us);
    observe();
  }
  EXPECT_EQ(probe.samples, 1);
  probe.be_preempted(5ms);
  expect_stall(900us, 5ms, 0ms, 5ms);
}

TEST_F(Attribution, SmallLossesDoNotAddUpToAnExcuse) {
  for (int i = 0; i < 1000; ++i) {
    probe.lose_to_host(10us);
    observe();
  }
  probe.compute(5ms);
  expect_stall(10ms, 5ms, 5ms, 0ms);
}

TEST_F(Attribution, PreemptionWhileSamplingExcusesNothingAndIsNotLost) {
  probe.wait(2ms);
  probe.preemption_in_next_sample = 3ms;
  observe();
  observe();
  EXPECT_THAT(meter.stalls(),
              ElementsAre(FieldsAre(0ms, 2ms, 2ms, 0ms), FieldsAre(2ms, 3ms, 0ms, testing::_)));
}

TEST(KernelProbe, CountsARealWaitAndRealWork) {
  KernelProbe probe;
  const ThreadUsage before = probe.usage();
  std::this_thread::sleep_for(50ms);  // The subject of the test, not a way to synchronise.
  const ThreadUsage after = probe.usage();
  EXPECT_GT(after.waits, before.waits);
  EXPECT_GT(after.on_cpu, before.on_cpu);
}

// 100 ms of operations that take 100 us, except that one takes `slow`.
Recording run_with_one_slow_operation(std::uint64_t rate, std::uint64_t slow_index, Nanos slow) {
  ScriptedProbe probe;
  probe.clock_cost = 100ns;
  return run_window(
      {.length = 100ms, .rate = rate, .stall_threshold = 200us}, probe,
      [&](std::uint64_t k) { probe.compute(k == slow_index ? slow : 100us); },
      [](std::uint64_t) { return false; });
}

std::uint64_t count_above(const Histogram& histogram, Nanos limit) {
  std::uint64_t count = 0;
  for (const auto& bucket : histogram.buckets())
    count += bucket.upper_edge > limit ? bucket.count : 0;
  return count;
}

TEST(Window, ClosedLoopCountsAStallOnce) {
  const Recording recording = run_with_one_slow_operation(0, 10, 10ms);
  EXPECT_EQ(count_above(recording.latency, 150us), 1);
  EXPECT_NEAR(recording.operations_per_second, 9000, 20);
  EXPECT_EQ(recording.own_mmu[2], 0.0);
  EXPECT_NEAR(recording.own_mmu[3].value_or(-1), 0.9, 0.001);
  EXPECT_EQ(recording.own_mmu[4], std::nullopt);
}

TEST(Window, OpenLoopChargesAStallToEveryOperationThatItDelays) {
  const Recording recording = run_with_one_slow_operation(1000, 10, 10ms);
  EXPECT_EQ(recording.latency.count(), 100);
  EXPECT_EQ(count_above(recording.latency, 150us), 11);  // 10 ms, 9.1 ms, ... 1 ms.
  EXPECT_EQ(recording.own_stalls.count(), 1);
  EXPECT_NEAR(recording.operations_per_second, 1000, 1);
}

TEST(Window, OpenLoopServesWhatFellDueDuringALateStall) {
  const Recording recording = run_with_one_slow_operation(1000, 90, 50ms);
  EXPECT_EQ(count_above(recording.latency, 40ms), 10);
  EXPECT_EQ(recording.unserved, 0);
}

TEST(Window, OverloadedOpenLoopEndsAndOwnsUpToItsBacklog) {
  const Recording recording = run_with_one_slow_operation(100'000, 0, 100us);
  EXPECT_LT(recording.elapsed, 201ms);
  EXPECT_EQ(recording.latency.count() + recording.unserved, 10'000);
  EXPECT_GT(recording.unserved, 7'000);
}

TEST(Window, RunsOnWhileUnfinished) {
  ScriptedProbe probe;
  const Recording recording = run_window(
      {.length = 1ms, .stall_threshold = 1s}, probe, [&](std::uint64_t) { probe.compute(1ms); },
      [](std::uint64_t k) { return k < 7; });
  EXPECT_EQ(recording.latency.count(), 7);
}

TEST(Window, ThreadsMergeToTheSumOfRatesAndTheLowestMmu) {
  Recording merged;
  merged.merge(run_with_one_slow_operation(1000, 10, 5ms));
  merged.merge(run_with_one_slow_operation(1000, 10, 2ms));
  EXPECT_NEAR(merged.operations_per_second, 2000, 1);
  EXPECT_NEAR(merged.own_mmu[2].value_or(-1), 0.5, 0.001);
}

}  // namespace
}  // namespace tandem::latency
