// Tests the comparison itself, on programs whose behaviour is known.

#include "latency/ports/comparison.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>

#include "latency/measure/probe.h"
#include "latency/ports/report.h"

namespace tandem::latency::ports::comparison_test {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr Schedule kTwice = {.repeat = 2, .time_limit = 100s};

std::uint64_t same(std::size_t size) { return size; }

Comparison compare_with(std::uint64_t (*port)(std::size_t)) {
  return compare({"sample", 64, {same, "a\nb\n"}, {port, "a\nB\nC\n"}}, 4, kTwice);
}

TEST(LineDiff, CountsTheFewestLinesThatMustGoAndCome) {
  EXPECT_THAT(diff_lines("", ""), FieldsAre(0, 0, 0));
  EXPECT_THAT(diff_lines("a\n\nb\n", "a\n\nb"), FieldsAre(3, 0, 0));
  EXPECT_THAT(diff_lines("a\nb\nc\n", "a\nB\nc\nd\n"), FieldsAre(3, 1, 2));
  EXPECT_THAT(diff_lines("a\nb\nc\nd\n", "b\nc\nd\na\n"), FieldsAre(4, 1, 1));
  EXPECT_THAT(diff_lines("}\n}\n}\n", "}\n"), FieldsAre(3, 2, 0));
}

TEST(PortComparison, FailsAPortThatGivesAnotherResult) {
  const Comparison comparison = compare_with([](std::size_t size) { return same(size) + 1; });
  EXPECT_THAT(summary_text({&comparison, 1}),
              HasSubstr("FAILED: sample, the port: checksum 0000000000000011, expected "
                        "0000000000000010"));
  EXPECT_THAT(json_text({&comparison, 1}), HasSubstr(R"("failure": "the port: checksum)"));
}

TEST(PortComparison, FailsAPortThatThrows) {
  const Comparison comparison =
      compare_with([](std::size_t) -> std::uint64_t { throw std::runtime_error("no luck"); });
  EXPECT_EQ(comparison.failure, "the port: no luck");
}

TEST(PortComparison, CountsTheCpuOfEveryThread) {
  const Comparison comparison = compare_with([](std::size_t size) {
    const std::jthread helper([] {
      for (KernelProbe probe; probe.usage().on_cpu < 20ms;) std::this_thread::yield();
    });
    return same(size);
  });
  ASSERT_EQ(comparison.ported.size(), 2U) << comparison.failure.value_or("");
  EXPECT_GE(comparison.ported[1].cpu_seconds, 0.02);
}

TEST(PortReport, GivesMediansAndTheirRatios) {
  const Comparison comparison = {.program = "sample",
                                 .edits = {200, 10, 15},
                                 .original = {{9, 1, 10, 0}, {2, 1, 10, 0}, {1, 1, 10, 0}},
                                 .ported = {{3, 0.5, 40, 7}}};
  EXPECT_THAT(summary_text({&comparison, 1}),
              ContainsRegex("sample +200 +.15 -10 +2.00 +3.00 +1.50 +1.00 +0.50 +0.50 +10 +40 "
                            "+4.00 +7\n"));
}

TEST(PortReport, JudgesEachPortTheirMeanAndASmallProgramsMemory) {
  std::vector<Comparison> comparisons;
  for (const double cpu : {4.0, 1.0, 1.0, 1.0, 8.0}) {
    comparisons.push_back({.program = "port",
                           .edits = {},
                           .cpu_goal = 3,
                           .original = {{1, 1, 10, 0}},
                           .ported = {{cpu, 1, 99, 0}}});
  }
  comparisons.push_back(
      {.program = "small", .edits = {}, .original = {{1, 1, 10, 0}}, .ported = {{9, 1, 25, 0}}});
  const std::string text = summary_text(comparisons);
  EXPECT_THAT(text, ContainsRegex("port +CPU over the original's +4 +<= 3 +MISSED\n"));
  EXPECT_THAT(text, ContainsRegex("small +peak RSS less [^\n]* 15 +<= 16 +met\n"));
  EXPECT_THAT(text, ContainsRegex("geometric mean [^\n]* 2 +<= 1 +MISSED\n"));
}

}  // namespace
}  // namespace tandem::latency::ports::comparison_test
