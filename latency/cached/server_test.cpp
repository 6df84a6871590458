// The installed programs, over real sockets.

#include <gtest/gtest.h>

#include <cstdio>
#include <deque>
#include <thread>

#include "latency/cached/client/client.h"
#include "latency/cached/testing/conversation.h"
#include "latency/cached/testing/odd_requests.h"

namespace tandem::test::server_test {

using cached::Client;
using cached::ServerProcess;
using Words = std::vector<std::string>;

struct Ran {
  int status;
  std::string output;

  [[nodiscard]] bool said(const std::string& text) const {
    return output.find(text) != std::string::npos;
  }
};

Ran run(const std::string& command) {
  FILE* pipe = popen((command + " 2>&1").c_str(), "r");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

// The parameter is the heap's `stress`.
class CachedServer : public testing::TestWithParam<bool> {
 protected:
  void start(const Words& flags = {}) {
    server.emplace(ServerProcess::Kind::tandem, TANDEM_CACHED_PROGRAM, flags,
                   Words{GetParam() ? "TANDEM_STRESS=1" : "TANDEM_STRESS=0"});
    port = std::to_string(server->port());
  }
  void TearDown() override { EXPECT_TRUE(server && server->stop()); }

  std::optional<ServerProcess> server;
  std::string port;
};

INSTANTIATE_TEST_SUITE_P(Heap, CachedServer, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "stress" : "plain"; });

TEST_P(CachedServer, PassesMemccapable) {
  start();
  const Ran ran = run("memccapable -a -t 60 -h 127.0.0.1 -p " + port);
  EXPECT_EQ(ran.status, 0) << ran.output;
  int passes = 0;
  for (std::size_t at = 0; (at = ran.output.find("[pass]", at + 1)) != std::string::npos;) ++passes;
  EXPECT_EQ(passes, 27);
}

// Without its -o, with which it finds wrong values in memcached too.
TEST_P(CachedServer, MemcaslapFindsNoWrongValue) {
  start();
  const Ran ran = run("memcaslap -T 2 -c 8 -w 1k -x 20000 -v 1 -s 127.0.0.1:" + port);
  EXPECT_TRUE(ran.status == 0 && ran.said("verify_misses: 0\n") && ran.said("verify_failed: 0\n"))
      << ran.output;
  EXPECT_GT(Client(*server).stat("get_hits"), 10'000);
}

TEST_P(CachedServer, AnswersOddRequestsAsMemcachedDoes) {
  start();
  const ServerProcess reference(ServerProcess::Kind::memcached, "memcached", {});
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    // A value may be read as a line, and past 2 KiB memcached's answer depends on how that is
    // split.
    OddRequests requests(seed, 500);
    std::string bytes = "flush_all\r\n";
    for (int i = 0; i < 25; ++i) bytes += requests.next();
    bytes += "\r\n\r\n";  // memcached drops unsent answers if its input ends within a value.
    ASSERT_EQ(Client(*server).finish(bytes), Client(reference).finish(bytes))
        << "seed " << seed << ":\n"
        << bytes;
  }
}

TEST_P(CachedServer, StalledClientsHoldUpNeitherOthersNorTheCollector) {
  start({"-t", "1", "-m", "16"});
  const std::string value(1 << 20, 'v');
  const Client client(*server);
  ASSERT_EQ(client.ask(set_request("big", value)), "STORED\r\n");
  std::deque<Client> writers;
  for (int i = 0; i < 40; ++i) writers.emplace_back(*server).send("set w 0 0 1000000\r\nabc");
  const Client reader(*server);
  std::string gets;
  for (int i = 0; i < 32; ++i) gets += "get big\r\n";
  reader.send(gets);
  while (client.stat("get_hits") == 0) std::this_thread::yield();

  // Four times the cap cannot be stored unless cycles end.
  for (int i = 0; i < 64; ++i) ASSERT_EQ(client.ask(set_request("other", value)), "STORED\r\n");
  EXPECT_LT(client.stat("get_hits"), 32);
  const std::string answers = reader.finish("");
  EXPECT_TRUE(answers.starts_with(value_answer("big", value) + "END\r\n"));
  EXPECT_EQ(writers.front().ask(std::string(999'997, 'd') + "\r\n"), "STORED\r\n");

  // One that leaves in the middle of an answer, and one that is there when the server stops.
  Client(*server).send("get other other other other other other other other\r\n");
  writers.emplace_back(*server).send("get w w w w w w w w w w w w\r\n");
  EXPECT_TRUE(client.ask("version\r\n").starts_with("VERSION 1.6."));
}

TEST_P(CachedServer, TurnsAwayClientsOverTheLimit) {
  start({"-c", "2", "-I", "1k"});
  const Client first(*server);
  const Client second(*server);
  EXPECT_EQ(Client(*server).receive(), "ERROR Too many open connections\r\n");
  EXPECT_EQ(second.finish("quit\r\n"), "");
  while (first.stat("curr_connections") != 1) std::this_thread::yield();
  EXPECT_EQ(Client(*server).ask(set_request("k", std::string(1025, 'v'))),
            "SERVER_ERROR object too large for cache\r\n");
}

TEST(CachedFlags, MistakesAreNamed) {
  const std::string program = "'" TANDEM_CACHED_PROGRAM "' ";
  for (const std::string flag :
       {"--memory-limit 1", "--memory-limit x", "--threads 0", "--conn-limit -1",
        "--max-item-size 5", "--max-item-size 2q", "-I 1g", "--fill 100", "-Z"}) {
    const Ran ran = run(program + "-p 0 " + flag);
    EXPECT_TRUE(ran.status == 2 && ran.said(flag.substr(0, flag.find(' '))))
        << flag << ": " << ran.output;
  }
  const ServerProcess first(ServerProcess::Kind::tandem, TANDEM_CACHED_PROGRAM, {});
  const Ran second = run(program + "-p " + std::to_string(first.port()));
  EXPECT_TRUE(second.status == 1 && second.said("cannot listen on '127.0.0.1'")) << second.output;
}

TEST(CachedComparison, ReportsBothServersOrSkipsMemcached) {
  const std::string command = "'" TANDEM_CACHED_PROGRAM "-compare' -m 8 --seconds 0.05";
  const Ran both = run(command);
  EXPECT_TRUE(both.status == 0 && both.said("large: hit rate")) << both.output;
  const Ran alone = run("PATH= " + command);
  EXPECT_TRUE(alone.status == 0 && alone.said("Skipping memcached") && alone.said("large-peak"))
      << alone.output;
}

}  // namespace tandem::test::server_test
