#include "latency/report/report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>
#include <vector>

#include "latency/report/figures.h"
#include "latency/report/text.h"

namespace tandem::latency {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr Manager kOurs = {.name = kTandem};

Row row_of(std::string_view name, const Manager& manager, double rate = 1, Nanos latency = 1us) {
  const Workload& workload = *std::ranges::find(all_workloads(), name, &Workload::name);
  Measurement run;
  run.recording.operations_per_second = rate;
  run.recording.latency.add(latency);
  return {{.workload = &workload, .window = {.stall_threshold = 20us}}, &manager, {run}};
}

TEST(Hgrm, FollowsHdrHistogramsLayout) {
  Histogram histogram;
  for (const Nanos value : {10ns, 10ns, 10ns, 2010ns}) histogram.add(value);
  EXPECT_EQ(histogram.hgrm_text(),
            "       Value     Percentile TotalCount 1/(1-Percentile)\n"
            "\n"
            "       0.010 0.750000000000          3           4.00\n"
            "       2.010 1.000000000000          4\n"
            "#[Mean    =        0.510, StdDeviation   =        0.866]\n"
            "#[Max     =        2.010, Total count    =            4]\n"
            "#[Buckets =           59, SubBuckets     =           32]\n");
  EXPECT_THAT(Histogram().hgrm_text(), testing::Not(HasSubstr("nan")));
}

TEST(Text, RoundingCarriesIntoTheNextUnit) {
  EXPECT_EQ(duration_text(0.031), "31ns");
  EXPECT_EQ(duration_text(9.996), "10.0us");
  EXPECT_EQ(duration_text(999.7), "1.00ms");
  EXPECT_EQ(count_text(123'456), "123k");
  EXPECT_EQ(count_text(std::nullopt), "-");
}

TEST(Figures, AreMediansOfTheRuns) {
  Row row = row_of("ring", kOurs, 100);
  for (const double rate : {1.0, 7.0}) row.runs.push_back(row_of("ring", kOurs, rate).runs[0]);
  EXPECT_EQ(medians_of(row).operations_per_second, 7);
  EXPECT_EQ(medians_of(row).live_mib, std::nullopt);
  row.runs.pop_back();
  EXPECT_EQ(medians_of(row).operations_per_second, 50.5);
}

TEST(Summary, FitsATerminalWithTheLongestNamesAndNumbers) {
  constexpr Manager kLong = {.name = "tandem-non-moving"};
  std::vector<Row> rows(4, row_of("bigmove-hot-64m", kLong, 12.3e6, 12'345us));
  for (Row& row : rows) row.runs[0].recording.own_stalls.add(12'345us);
  std::istringstream text(histograms_text(rows) + summary_text(rows));
  for (std::string line; std::getline(text, line);) EXPECT_LE(line.size(), 120) << line;
}

TEST(Summary, NamesAFailureAndShowsNoneOfItsFigures) {
  std::vector<Row> rows = {row_of("ring", kOurs, 4321)};
  rows[0].failure = "it broke";
  EXPECT_THAT(summary_text(rows), HasSubstr("FAILED: ring on tandem: it broke"));
  EXPECT_THAT(summary_text(rows), testing::Not(HasSubstr("4.32k")));
}

}  // namespace
}  // namespace tandem::latency
