#include <gtest/gtest.h>

#include <stdexcept>

#include "latency/peers/program.h"
#include "latency/peers/protocol.h"

namespace tandem::latency::peers_test {
namespace {

using namespace std::chrono_literals;

TEST(PeerOutput, IsMergedOverThreads) {
  const RunSpec spec = {.window = {.stall_threshold = 50us}, .threads = 2};
  const Measurement run = parse_peer_output(spec, R"(A warning from the runtime
bucket 31 99
bucket 70000 1
stall 1000 70000 60000 4000
thread 1000000000 0
bucket 31 50
thread 500000000 7
window 1000 1500 2 3 4 5
result 18446744073709551615 8
result 18446744073709551615 8
)");
  EXPECT_EQ(run.recording.operations_per_second, 200);
  EXPECT_EQ(run.recording.latency.max(), 70us);
  EXPECT_EQ(run.recording.own_stalls.max(), 60us);
  EXPECT_EQ(run.recording.worst_queued, 4us);
  EXPECT_EQ(run.recording.unserved, 7);
  EXPECT_EQ(run.cpu_cores, 1.5);
  EXPECT_EQ(run.counters.collections, 2);
  EXPECT_EQ(run.resident.peak, 5);
  EXPECT_EQ(run.checksum, UINT64_MAX);
  EXPECT_EQ(run.live_bytes, 16);
}

TEST(PeerOutput, IsRefusedIfCutShortMalformedOrAtOdds) {
  const RunSpec spec = {.window = {}, .threads = 2};
  const std::string start = "window 1 1 0 0 0 0\nresult 1 0\n";
  EXPECT_EQ(parse_peer_output(spec, start + "result 1 0").checksum, 1);
  for (const char* end : {"", "result 1", "result 2 0", "result 1 0\nbucket -5 1"}) {
    EXPECT_THROW(parse_peer_output(spec, start + end), std::runtime_error) << end;
  }
}

TEST(Program, GetsItsWordsAndEnvironmentAsTheyAre) {
  EXPECT_EQ(run_program({{"echo", "$(a) 'b'"}}).output, "$(a) 'b'\n");
  EXPECT_EQ(run_program({{"printenv", "WORD"}, {{"WORD", "a b"}}}).output, "a b\n");
  EXPECT_FALSE(run_program({{"false"}}).succeeded);
  EXPECT_FALSE(run_program({{"/no/such/program"}}).succeeded);
}

}  // namespace
}  // namespace tandem::latency::peers_test
