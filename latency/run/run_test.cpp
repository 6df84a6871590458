#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <vector>

#include "latency/run/child.h"
#include "latency/run/crew.h"
#include "latency/run/schedule.h"
#include "latency/workloads/bigmove.h"

namespace tandem::latency {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr Workload kWorkload = {.name = "sample", .family = Family::ring, .checksum = 7};
constexpr RunSpec kSpec = {.workload = &kWorkload, .window = {.stall_threshold = 1s}, .threads = 2};

std::string failure_of(const std::function<Measurement()>& work, Nanos time_limit = 100s) {
  const Outcome outcome = run_in_child(work, time_limit, [](Nanos) {});
  const auto* failure = std::get_if<Failure>(&outcome);
  return failure != nullptr ? failure->reason : "";
}

void run_no_operations(Worker& worker) {
  worker.measure([](Word) {}, [](Word) { return false; });
}

TEST(Child, ReportsASignal) {
  EXPECT_THAT(failure_of([] {
                (void)raise(SIGKILL);
                return Measurement();
              }),
              HasSubstr("killed by signal 9"));
}

TEST(Child, ReportsAnExitWithNoResult) {
  EXPECT_EQ(failure_of([]() -> Measurement { _exit(0); }), "exited with status 0");
}

TEST(Child, EndsAHang) {
  const auto hang = []() -> Measurement {
    for (;;) pause();
  };
  EXPECT_THAT(failure_of(hang, 50ms), HasSubstr("timed out"));
}

TEST(Crew, AnExceptionOnOneThreadEndsTheRunWhileTheOthersWait) {
  EXPECT_THAT(failure_of([] {
                Subject subject;
                return run_crew(kSpec, subject, [](unsigned index, Worker& worker) {
                  if (index == 1) throw std::bad_alloc();
                  run_no_operations(worker);
                });
              }),
              HasSubstr("out of memory"));
}

TEST(Crew, ThreadsMustAgreeOnTheChecksum) {
  EXPECT_THAT(failure_of([] {
                Subject subject;
                return run_crew(kSpec, subject, [](unsigned index, Worker& worker) {
                  run_no_operations(worker);
                  worker.checksum = index;
                });
              }),
              HasSubstr("checksums differ"));
}

template <Word kChecksum>
constexpr Manager kGives = {.name = "fake", .measure = [](const RunSpec&) {
                              Measurement measurement;
                              measurement.checksum = kChecksum;
                              return measurement;
                            }};

TEST(Schedule, ChecksumIsComparedWithTheTable) {
  std::vector<Row> rows = {{kSpec, &kGives<8>}, {kSpec, &kGives<7>}};
  run_rows(rows, {.repeat = 2, .time_limit = 100s});
  EXPECT_EQ(rows[0].failure, "checksum 0000000000000008, expected 0000000000000007");
  EXPECT_EQ(rows[1].failure, std::nullopt);
  EXPECT_EQ(rows[1].runs.size(), 2);
}

int count_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

TEST(Schedule, ConfinesARunToOneCoreAndLeavesTheNextFree) {
  constexpr Manager kCounter = {.name = "counter", .measure = [](const RunSpec&) {
                                  Measurement measurement;
                                  measurement.checksum = kWorkload.checksum;
                                  measurement.cpu_cores = count_cpus();
                                  return measurement;
                                }};
  std::vector<Row> rows = {{{.workload = &kWorkload, .window = {}, .one_core = true}, &kCounter},
                           {kSpec, &kCounter}};
  run_rows(rows, {.time_limit = 100s});
  EXPECT_EQ(rows[0].runs.at(0).cpu_cores, 1);
  EXPECT_EQ(rows[1].runs.at(0).cpu_cores, count_cpus());
}

TEST(Schedule, ShrunkChecksumIsComparedWithTheReference) {
  RunSpec shrunk = kSpec;
  shrunk.halvings = 3;
  std::vector<Row> rows = {{shrunk, &kGives<7>}, {shrunk, &kGives<8>}};
  run_rows(rows, {.time_limit = 100s, .reference = &kGives<8>});
  EXPECT_NE(rows[0].failure, std::nullopt);
  EXPECT_EQ(rows[1].failure, std::nullopt);
}

// A small array after 1000 writes, of which the one numbered `lost` did not land.
std::vector<Word> array_after_writes(WritePattern pattern, Word lost) {
  std::vector<Word> words(pattern.size());
  for (Word i = 0; i < words.size(); ++i) words[i] = WritePattern::initial_value(i);
  for (Word write = 0; write < 1000; ++write) words[pattern.next()] += write == lost ? 0 : 1;
  return words;
}

TEST(Shadow, LaterWritesDoNotMaskALostOne) {
  for (const WritePattern pattern : {WritePattern::scattered(64), WritePattern::hot_line(64)}) {
    const Shadow shadow(pattern, 1000);
    EXPECT_NO_THROW(shadow.check(0, array_after_writes(pattern, 1000)));
    EXPECT_THROW(shadow.check(0, array_after_writes(pattern, 0)), std::runtime_error);
  }
}

}  // namespace
}  // namespace tandem::latency
