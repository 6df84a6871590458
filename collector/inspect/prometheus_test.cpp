// The metrics cover every figure and every wait, in Prometheus's format.

#include <map>
#include <sstream>

#include "collector/telemetry/wait_histogram.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test::prometheus_test {
namespace {

using namespace std::chrono_literals;
using Samples = std::map<std::string, double>;

// Also checks that each sample follows its family's TYPE line, and appears once.
Samples parse(const std::string& text) {
  EXPECT_TRUE(text.ends_with('\n'));
  Samples samples;
  std::istringstream lines(text);
  std::string family = "none yet";
  for (std::string line; std::getline(lines, line);) {
    const std::size_t space = line.rfind(' ');
    if (line.starts_with("# TYPE ")) family = line.substr(7, space - 7);
    if (line.starts_with('#')) continue;
    EXPECT_TRUE(line.starts_with(family)) << line;
    EXPECT_TRUE(samples.emplace(line.substr(0, space), std::stod(line.substr(space))).second)
        << line;
  }
  return samples;
}

class Prometheus : public HeapFixture {
 protected:
  [[nodiscard]] std::uint64_t value_of(const std::string& sample) const {
    return static_cast<std::uint64_t>(parse(heap.prometheus_text()).at("tandem_" + sample));
  }
  [[nodiscard]] std::uint64_t waits(const std::string& kind) const {
    return value_of("wait_seconds_count{kind=\"" + kind + "\"}");
  }
};
INSTANTIATE_TEST_SUITE_P(On, Prometheus, moving_plan(), mode_name);

TEST_P(Prometheus, HasASampleForEveryFieldOfStats) {
  const Root<Node> list = make_list(100);
  heap.collect();
  EXPECT_EQ(value_of("live_bytes"), 100 * kNodeBytes);
  EXPECT_EQ(value_of("max_heap_bytes"), 32 * kMiB);
  const auto plain = std::ranges::count_if(parse(heap.prometheus_text()), [](const auto& sample) {
    return sample.first.find("_seconds_") == std::string::npos && !sample.first.ends_with('}') &&
           sample.first != "tandem_headroom_ratio";
  });
  EXPECT_EQ(static_cast<std::size_t>(plain), sizeof(Stats) / sizeof(std::uint64_t));
}

TEST_P(Prometheus, HasAHistogramForEveryWait) {
  const auto histograms = std::ranges::count_if(
      parse(heap.prometheus_text()),
      [](const auto& sample) { return sample.first.find("_seconds_count") != std::string::npos; });
  EXPECT_EQ(static_cast<std::size_t>(histograms), detail::kWaitKinds);
}

TEST_P(Prometheus, BucketsAreCumulativeAndIncludeTheirBounds) {
  for (const std::chrono::nanoseconds wait : {1000ns, 1001ns, 2500ns, 11'000'000'000ns}) {
    detail::histogram_of(detail::Wait::brake).add(wait);
  }
  const auto up_to = [&](const std::string& bound) {
    return value_of(R"(wait_seconds_bucket{kind="brake",le=")" + bound + "\"}");
  };
  EXPECT_EQ(up_to("0.000001"), 1U);
  EXPECT_EQ(up_to("0.0000025"), 3U);
  EXPECT_EQ(up_to("10"), 3U);
  EXPECT_EQ(up_to("+Inf"), 4U);
  EXPECT_TRUE(contains(heap.prometheus_text(), "_sum{kind=\"brake\"} 11.000004501\n"));
}

TEST_P(Prometheus, CountsEachCallThatWaits) {
  const auto expect_one_more = [&](const char* kind, const std::function<void()>& call) {
    EXPECT_EQ(waits(kind), 0U) << kind;
    call();
    EXPECT_EQ(waits(kind), 1U) << kind;
  };
  expect_one_more("attach", [] { std::thread([] { const Scope scope; }).join(); });
  expect_one_more("collect", [&] { heap.collect(); });
  expect_one_more("compact", [&] { heap.compact(); });
  expect_one_more("drain", [&] { heap.drain_finalizers(); });
  expect_one_more("errand", [&] { EXPECT_TRUE(heap.census().empty()); });
  EXPECT_GE(value_of("cycle_seconds_count"), 2U);
  EXPECT_GT(value_of("grace_period_seconds_count"), value_of("cycle_seconds_count"));
}

TEST_P(Prometheus, CountsCommitsAndAdmissionsAsStatsDo) {
  in_scope([] {
    for (std::size_t bytes = 24 * kMiB; bytes > 4 * kKiB;) {
      if (try_make_array<char>(bytes) == nullptr) bytes /= 2;
    }
  });
  in_scope([] {});
  EXPECT_EQ(waits("admission"), 1U);
  EXPECT_EQ(heap.stats().admission_waits, 1U);
  EXPECT_GT(waits("commit"), 0U);
  EXPECT_EQ(waits("commit"), heap.stats().mutator_commits);
}

TEST_P(Prometheus, CountsTheBrake) {
  const Root<Words> array = make_rooted_array<std::size_t>(64 * kKiB);
  SteeredThread collector = steer_compaction(heap);
  collector.run_to(Point::body_copied_once);
  in_scope([&] { array->set(5, 1); });
  collector.run_to(Point::gate_seen_empty);  // the backlog was small, so the brake is on
  in_scope([&] { array->set(5, 2); });
  EXPECT_GT(waits("brake"), 0U);
  EXPECT_EQ(waits("brake"), heap.stats().brake_waits);
}

TEST(PrometheusOfACensus, KeepsTypeNamesAsText) {
  const Samples samples =
      parse(prometheus_text({{"Tag<'\"', '\\n'>\n} 1", 2, 64}, {"int", 1, 16}}));
  EXPECT_EQ(samples.size(), 6U);  // three gauges for each
  EXPECT_EQ(samples.at(R"(tandem_census_bytes{type="Tag<'\"', '\\n'>\n} 1"})"), 64);
  EXPECT_EQ(samples.at(R"(tandem_census_objects{type="int"})"), 1);
}

}  // namespace
}  // namespace tandem::test::prometheus_test
