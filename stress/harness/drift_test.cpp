#include "stress/harness/drift.h"

#include <gtest/gtest.h>

#include "stress/harness/random.h"

namespace tandem::stress {
namespace {

constexpr Tolerance kQuarterMore{.ratio = 1.25, .slack = 5};

// `shape(time)`, with time from 0 to 1, on a machine that jitters and now and then stalls.
template <class Shape>
std::vector<double> noisy(std::uint64_t seed, Shape shape) {
  Random random(seed);
  std::vector<double> samples(64);
  for (std::size_t at = 0; at < samples.size(); ++at) {
    const double jitter = 1 + (static_cast<double>(random.below(100)) / 1000);
    samples[at] = shape(static_cast<double>(at) / 64) * jitter * (random.one_in(25) ? 50 : 1);
  }
  return samples;
}

template <class Shape>
int drifts_in_100_runs(Shape shape) {
  int drifts = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    if (find_drift(noisy(seed, shape), kQuarterMore)) ++drifts;
  }
  return drifts;
}

TEST(Drift, ALeakIsFoundThroughNoise) {
  EXPECT_EQ(drifts_in_100_runs([](double time) { return 100 + (400 * time); }), 100);
}

TEST(Drift, AStepThatStaysIsFound) {
  EXPECT_EQ(drifts_in_100_runs([](double time) { return time < 0.7 ? 100 : 160; }), 100);
}

TEST(Drift, NoiseWarmUpAndOneBadSpellAreNotDrift) {
  EXPECT_EQ(drifts_in_100_runs([](double) { return 100; }), 0);
  EXPECT_EQ(drifts_in_100_runs([](double time) { return time < 0.25 ? 400 * time : 100; }), 0);
  EXPECT_EQ(drifts_in_100_runs([](double time) { return time >= 0.875 ? 1000 : 100; }), 0);
  EXPECT_EQ(drifts_in_100_runs([](double time) { return 500 - (400 * time); }), 0);
}

TEST(Drift, TheToleranceIsExact) {
  std::vector<double> samples(kFewestDriftSamples / 2, 100);
  samples.resize(kFewestDriftSamples, 130);
  EXPECT_FALSE(find_drift(samples, kQuarterMore));

  const auto drift = find_drift(samples, {.ratio = 1.25, .slack = 4});
  ASSERT_TRUE(drift);
  EXPECT_EQ(drift->early, 100);
  EXPECT_EQ(drift->late, 130);

  samples.pop_back();
  EXPECT_FALSE(find_drift(samples, {.ratio = 1, .slack = 0})) << "too few samples to judge";
}

}  // namespace
}  // namespace tandem::stress
