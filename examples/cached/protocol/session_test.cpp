#include <gtest/gtest.h>
#include <tandem/scope.h>

#include <cstdlib>
#include <memory>

#include "examples/cached/testing/conversation.h"
#include "examples/cached/testing/meta_requests.h"
#include "examples/cached/testing/odd_requests.h"
#include "examples/cached/testing/smuggling.h"

namespace tandem::test::session_test {

using cached::Session;

class CachedSession : public testing::Test {
 protected:
  std::string say(std::string_view bytes) { return converse(service, bytes); }
  std::string cas_of(const std::string& key) {
    const std::string answer = say("gets " + key + "\r\n");
    const std::string line = answer.substr(0, answer.find('\r'));
    return line.substr(line.rfind(' ') + 1);
  }
  bool has(const std::string& key) { return say("get " + key + "\r\n") != "END\r\n"; }

  cached::UnixTime time = 1'700'000'000;
  cached::Service service{{}, [this] { return time; }};
};

TEST_F(CachedSession, KeepsValuesOfEverySizeUpToTheLimit) {
  for (std::size_t power = 1; power <= 1 << 20; power *= 2) {
    for (const std::size_t size : {power - 1, power, std::min<std::size_t>(power + 1, 1 << 20)}) {
      const std::string front(size / 3, 'f');
      const std::string back(size - (2 * front.size()), 'b');
      const std::string middle(front.size(), 'm');
      ASSERT_EQ(say(set_request("k", middle) + set_request("k", back, "append") +
                    set_request("k", front, "prepend") + "touch k 9\r\n"),
                "STORED\r\nSTORED\r\nSTORED\r\nTOUCHED\r\n");
      const std::string answer = value_answer("k", front + middle + back);
      ASSERT_TRUE(say("get k k\r\n") == answer + answer + "END\r\n") << size;
    }
  }
}

TEST_F(CachedSession, RefusesAValueOverTheLimitAndGoesOn) {
  const std::string too_large((1 << 20) + 1, 'x');
  const std::string refusal = "SERVER_ERROR object too large for cache\r\n";
  say(set_request("k", "old"));
  EXPECT_EQ(say(set_request("k", too_large.substr(1), "append")), "NOT_STORED\r\n");
  EXPECT_EQ(say(set_request("k", too_large, "replace") + "get k\r\n"),
            refusal + value_answer("k", "old") + "END\r\n");
  EXPECT_EQ(say(set_request("k", too_large) + "get k\r\n"), refusal + "END\r\n");
  EXPECT_EQ(say("set k 0 0 2000000000\r\n"), refusal);
}

TEST_F(CachedSession, RefusesNumbersThatDoNotFit) {
  for (const char* line : {"set k 4294967296 0 1", "set k 0 0 4294967297", "set k 0 0 2147483646",
                           "set k 0 9223372036854775808 1", "cas k 0 0 1 18446744073709551616"}) {
    EXPECT_EQ(say(line + std::string("\r\n")), "CLIENT_ERROR bad command line format\r\n<closed>")
        << line;
  }
}

TEST_F(CachedSession, OneLongKeyFailsItsWholeGetAndNoOtherRequest) {
  EXPECT_EQ(say(set_request("k", "v") + "get k " + std::string(251, 'k') + " k\r\nget x\r\n"),
            "STORED\r\nCLIENT_ERROR bad command line format\r\nEND\r\n");
}

TEST_F(CachedSession, HangsUpOnEndlessLinesAndOnHttp) {
  const std::string longest(Session::kMaxLineBytes - 1, 'x');
  EXPECT_EQ(say(longest + "\n"), "ERROR\r\n");
  EXPECT_EQ(say(longest + "x\n"), "<closed>");
  EXPECT_EQ(say(longest + "x"), "<closed>");
  const std::string get = "get k" + std::string(Session::kMaxGetLineBytes - 6, ' ');
  EXPECT_EQ(say(get + "\n"), "END\r\n");
  EXPECT_EQ(say(get + " \n"), "<closed>");
  EXPECT_EQ(say("POST / HTTP/1.1\r\n\r\n" + set_request("k", "v")), "ERROR\r\n<closed>");
  EXPECT_EQ(say("get k\r\nquit\r\nget k\r\n"), "END\r\n<closed>");
}

TEST(CachedFraming, NeverRunsTheValueOfARefusedRequest) {
  cached::Settings settings;
  settings.max_value_bytes = 1024;
  cached::Service service(settings, [] { return cached::UnixTime{1}; });
  converse(service, set_request("kept", "1"));
  const std::string kept = value_answer("kept", "1") + "END\r\n";
  for (const auto& [request, answer, ends_connection] : smugglers(settings.max_value_bytes)) {
    for (const std::size_t piece : {std::size_t{1}, std::size_t{7}, SIZE_MAX}) {
      ASSERT_EQ(converse(service, request + "get kept\r\n", [piece] { return piece; }),
                answer + (ends_connection ? "<closed>" : kept))
          << request.substr(0, 300);
      ASSERT_EQ(converse(service, "get kept\r\n"), kept) << request.substr(0, 300);
    }
  }
}

TEST_F(CachedSession, GoesOnAfterAnUnknownCommandThatCanHaveNoValue) {
  for (const std::string line :
       {"", "config get cluster", "stats cachedump 1 0", "cache_memlimit 100"}) {
    EXPECT_EQ(say(line + "\r\nget k\r\n"), "ERROR\r\nEND\r\n") << line;
  }
}

TEST_F(CachedSession, CasSeesEveryChangeButATouch) {
  say(set_request("k", "1"));
  for (const std::string& change :
       {set_request("k", "1"), set_request("k", "", "append"), std::string("incr k 0\r\n")}) {
    const std::string stale = cas_of("k");
    say(change);
    EXPECT_EQ(say("cas k 0 0 1 " + stale + "\r\n2\r\n"), "EXISTS\r\n");
  }
  const std::string current = cas_of("k");
  EXPECT_EQ(say("touch k 5\r\ncas k 0 0 1 " + current + "\r\n2\r\n"), "TOUCHED\r\nSTORED\r\n");
}

TEST_F(CachedSession, NumbersUseAll64BitsAndWrap) {
  say(set_request("k", "18446744073709551615"));
  EXPECT_EQ(say("decr k 100\r\nincr k 102\r\n"), "18446744073709551515\r\n1\r\n");
  EXPECT_EQ(say("incr k 18446744073709551615\r\n"), "0\r\n");
}

TEST_F(CachedSession, ItemsExpireOnTheSecond) {
  say("set relative 0 10 1\r\n1\r\nset absolute 0 1700000010 1\r\n1\r\nset never 0 0 1\r\n1\r\n"
      "set touched 0 1 1\r\n1\r\ntouch touched 10\r\nset fetched 0 1 1\r\n1\r\ngat 10 fetched\r\n"
      "set changed 0 10 1\r\n1\r\nappend changed 0 0 1\r\n1\r\nincr changed 1\r\n");
  const auto keys = {"relative", "absolute", "touched", "fetched", "changed"};
  time += 9;
  for (const char* key : keys) EXPECT_TRUE(has(key)) << key;
  time += 1;
  for (const char* key : keys) EXPECT_FALSE(has(key)) << key;
  EXPECT_TRUE(has("never"));
  EXPECT_EQ(service.store.budget().items(), 1);
}

TEST_F(CachedSession, AFlushTakesAllThatWasStoredBeforeItIsDue) {
  say(set_request("before", "1") + "flush_all 1\r\nflush_all 5\r\n");
  time += 4;
  say(set_request("meanwhile", "1"));
  EXPECT_TRUE(has("before"));
  time += 1;
  say(set_request("after", "1") + "flush_all 100\r\n");
  EXPECT_FALSE(has("before"));
  EXPECT_FALSE(has("meanwhile"));
  EXPECT_TRUE(has("after"));
  EXPECT_EQ(say("flush_all\r\n" + set_request("after", "2", "add")), "OK\r\nSTORED\r\n");
  time += 100;
  EXPECT_TRUE(has("after"));
}

TEST_F(CachedSession, MetaFlagsTellTimesToTheSecond) {
  say("ms k 1 T100\r\nv\r\n");
  time += 7;
  EXPECT_EQ(say("mg k u t l h\r\nmg k l h\r\nmg k l h\r\n"),
            "HD t93 l7 h0\r\nHD l7 h0\r\nHD l0 h1\r\n");
  time += 3;
  EXPECT_TRUE(say("me k\r\n").starts_with("ME k exp=90 la=3 cas=1 fetch=yes cls=1 size="));
  EXPECT_EQ(say("mg k R90 l\r\nmg k R91\r\nmg k R91\r\n"), "HD l3\r\nHD W\r\nHD Z\r\n");
  EXPECT_EQ(say("mg k t T5\r\nmg k T-1 t\r\nme k\r\n"), "HD t90 Z\r\nHD t0 Z\r\nEN\r\n");
  EXPECT_EQ(say("ma n t N9 J9\r\nma n T20 t v\r\nmg n t\r\n"),
            "HD t9\r\nVA 2 t20\r\n10\r\nHD t20\r\n");
}

TEST_F(CachedSession, AKeyInBase64IsTheKeyThatItStandsFor) {
  say(set_request("a", "1") + set_request("ab", "2") + set_request("abc", "3"));
  EXPECT_EQ(say("mg YQ== b v\r\nmg YWI= b v\r\nmg YWJj k b v\r\n"),
            "VA 1\r\n1\r\nVA 1\r\n2\r\nVA 1 kYWJj b\r\n3\r\n");
  for (const std::string key : {"YQ", "Y===", "====", "YQ=a", "=QQQ", "Y!Jj", "YWJ\xff"}) {
    EXPECT_EQ(say("mg " + key + " b\r\n"), "CLIENT_ERROR error decoding key\r\n") << key;
  }
}

TEST_F(CachedSession, MetaAnswersCarryTheLargestValueAndToken) {
  const std::string value(1 << 20, 'v');
  const std::string opaque = "O" + std::string(32, 'o');
  EXPECT_TRUE(say("ms k 1048576 q\r\n" + value + "\r\nmg k v " + opaque + "\r\nmn\r\n") ==
              "VA 1048576 " + opaque + "\r\n" + value + "\r\nMN\r\n");
  EXPECT_EQ(say("md k " + opaque + "o\r\nmg k\r\n"),
            "CLIENT_ERROR bad token in command line format\r\nHD\r\n");
}

TEST_F(CachedSession, LogsOneBinaryClientAMinute) {
  const auto logged = [&] {
    testing::internal::CaptureStderr();
    say(binary_set().request);
    return testing::internal::GetCapturedStderr().find("binary protocol") != std::string::npos;
  };
  EXPECT_TRUE(logged());
  time += 59;
  EXPECT_FALSE(logged());
  time += 1;
  EXPECT_TRUE(logged());
}

TEST_F(CachedSession, StatsCountAndReset) {
  say(set_request("k", "1") + "get k k x\r\nincr x 1\r\n");
  const std::string stats = say("stats\r\n");
  for (const char* line : {"cmd_get 3", "get_hits 2", "get_misses 1", "cmd_set 1", "incr_misses 1",
                           "curr_items 1", "limit_maxbytes 67108864"}) {
    EXPECT_NE(stats.find("STAT " + std::string(line) + "\r\n"), std::string::npos) << line;
  }
  const std::string groups = say("stats settings\r\nstats items\r\nstats slabs\r\n");
  for (const char* line : {"maxbytes 67108864", "maxconns 1024", "item_size_max 1048576",
                           "items:1:number 1", "1:used_chunks 1", "1:get_hits 2"}) {
    EXPECT_NE(groups.find("STAT " + std::string(line) + "\r\n"), std::string::npos) << line;
  }
  EXPECT_NE(say("stats reset\r\nstats\r\n").find("STAT cmd_get 0\r\n"), std::string::npos);
}

TEST_F(CachedSession, UnsentAnswersAreBoundedAndOutliveTheirItems) {
  for (const std::size_t size : {std::size_t{10'000}, std::size_t{500'000}}) {
    const std::string value(size, 'v');
    say(set_request("k", value));
    Session slow(service);
    const std::string request = "get k k k k k k k k k k k k\r\n";
    slow.received(request.copy(slow.space().data(), request.size()));
    ASSERT_EQ(slow.run(), Session::Next::run);
    say("delete k\r\n");
    service.heap.compact();  // It would throw if a Scope were open.
    say(set_request("k", std::string(size, 'w')));
    std::string unsent;
    for (const std::string_view piece : slow.output().pieces()) unsent += piece;
    EXPECT_TRUE(unsent.starts_with(value_answer("k", value)));
    EXPECT_LT(unsent.size(), cached::Output::kFullBytes + size);
  }
}

// TANDEM_FUZZ_ROUNDS makes it longer.
TEST_F(CachedSession, FuzzedInputGetsTheSameAnswersHoweverItIsSplit) {
  const char* rounds = std::getenv("TANDEM_FUZZ_ROUNDS");
  for (std::uint64_t seed = 0; seed < std::stoull(rounds != nullptr ? rounds : "500"); ++seed) {
    OddRequests requests(seed, 40'000);
    MetaRequests meta_requests(seed);
    std::string bytes;
    for (int i = 0; i < 30; ++i) {
      std::string request = requests.below(2) == 0 ? requests.next() : meta_requests.next();
      while (requests.below(8) == 0) requests.damage(request);
      bytes += request;
    }
    const auto answers = [&](std::size_t largest) {
      // With the same cas numbers each time, and no item that an earlier round left.
      std::destroy_at(&service.store);
      std::construct_at(&service.store, service.heap, service.counters,
                        cached::Store::Limits{1 << 20, 75, true}, [this] { return time; });
      return converse(service, bytes,
                      [&] { return largest == 0 ? SIZE_MAX : 1 + requests.below(largest); });
    };
    const std::string whole = answers(0);
    // Damage can make a request for statistics, which never repeat.
    if (whole.find("STAT ") != std::string::npos) continue;
    for (const std::size_t largest : {1U, 9U, 5000U}) {
      ASSERT_EQ(answers(largest), whole) << "seed " << seed;
    }
  }
}

}  // namespace tandem::test::session_test
