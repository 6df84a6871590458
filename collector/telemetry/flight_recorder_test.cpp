#include "collector/telemetry/flight_recorder.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <latch>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "arch/linux/loader.h"
#include "arch/linux/thread.h"
#include "collector/telemetry/event_ring.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test {
namespace {

class FlightRecorder : public ::testing::Test {
 public:
  using Events = std::vector<nlohmann::json>;

  // The spans since the test began, in order. An empty `name` means all.
  Events spans(std::string_view name = {}) const {
    std::ostringstream file;
    file << std::setw(40);
    heap.write_trace(file);
    const nlohmann::json trace = nlohmann::json::parse(file.str());
    Events found;
    for (const nlohmann::json& event : trace.at("traceEvents")) {
      if (event.at("ph") != "X" || event.at("ts").get<std::int64_t>() < start) continue;
      if (name.empty() || event.at("name").get<std::string>() == name) found.push_back(event);
    }
    return found;
  }

  static std::int64_t start_of(const nlohmann::json& span) { return span.at("ts"); }
  static std::int64_t end_of(const nlohmann::json& span) {
    return start_of(span) + span.at("dur").get<std::int64_t>();
  }

  static std::int64_t next_microsecond() {
    const auto now = [] {
      return detail::arch::Clock::now().time_since_epoch() / std::chrono::microseconds(1);
    };
    const std::int64_t next = now() + 1;
    wait_until([&] { return now() >= next; });
    return next;
  }

  Heap heap{{.max_heap_bytes = 32 * kMiB, .slow_scope_threshold = std::chrono::hours(1)}};
  OnlyRequestedCycles quiet{heap};
  std::int64_t start = next_microsecond();
};

TEST_F(FlightRecorder, ACycleHasItsCauseAndItsStepsAndLiesInTheWaitForIt) {
  heap.collect();
  const Events cycles = spans("full cycle");
  const Events waits = spans("collect wait");
  ASSERT_EQ(cycles.size(), 1U);
  ASSERT_EQ(waits.size(), 1U);
  EXPECT_EQ(cycles[0]["args"],
            nlohmann::json({{"cause", "call"}, {"number", heap.stats().cycles}}));
  EXPECT_EQ(waits[0]["tid"], detail::arch::this_thread_id());
  EXPECT_LE(start_of(waits[0]), start_of(cycles[0]));
  EXPECT_GE(end_of(waits[0]), end_of(cycles[0]));
  std::int64_t last_end = start_of(cycles[0]);
  for (const char* name : {"begin", "roots", "mark", "end marking", "sweep", "move"}) {
    const Events steps = spans(name);
    ASSERT_EQ(steps.size(), 1U) << name;
    EXPECT_GE(start_of(steps[0]), last_end) << name;
    last_end = end_of(steps[0]);
  }
  EXPECT_LE(last_end, end_of(cycles[0]));
  EXPECT_GE(spans("grace period").size(), 4U);
}

// With two Scopes open, only the pager can tell which has lasted.
TEST_F(FlightRecorder, AGracePeriodNamesTheScopeThatHoldsItWhileItLastsAndAfter) {
  std::latch is_open(1);
  std::latch may_end(1);
  std::string place;
  int holder = 0;
  std::thread slow([&] {
    pthread_setname_np(pthread_self(), "slow \"one\"\xff");
    holder = detail::arch::this_thread_id();
    place = __FILE__ ":" + std::to_string(__LINE__ + 1);
    const Scope scope;
    is_open.count_down();
    may_end.wait();
  });
  is_open.wait();
  std::thread collector;
  {
    const Scope brief;
    collector = std::thread([&] { heap.collect(); });
    wait_until_a_grace_period_waits();
  }
  nlohmann::json held;
  wait_until([&] {
    const Events periods = spans("grace period");
    if (!periods.empty()) held = periods[0]["args"];
    return held.is_object() && held.value("held_by_thread", 0) == holder;
  });
  EXPECT_EQ(held["state"], "unfinished");
  EXPECT_EQ(held["held_by"], "slow \"one\"\uFFFD");
  EXPECT_EQ(held["scope"], place);
  may_end.count_down();
  slow.join();
  collector.join();
  EXPECT_EQ(spans("grace period")[0]["args"],
            nlohmann::json({{"held_by_thread", holder}, {"scope", place}}));
}

TEST_F(FlightRecorder, ALargeCopyHasItsSize) {
  const Root<Array<char>> array = make_rooted_array<char>(2 * kMiB);
  heap.compact();
  const Events copies = spans("large copy");
  ASSERT_FALSE(copies.empty());
  EXPECT_EQ(copies[0]["args"], nlohmann::json({{"bytes", 2 * kMiB}}));
}

TEST_F(FlightRecorder, AWaitForMemoryHasItsCause) {
  in_scope([] {
    while (try_make_array<char>(4 * kMiB) != nullptr) {
    }
  });
  std::thread collector([&] {
    wait_until([&] { return heap.stats().admission_waits != 0; });
    detail::Runtime::current().heed_pacer(true);
  });
  in_scope([] {});
  collector.join();
  const Events waits = spans("admission wait");
  ASSERT_EQ(waits.size(), 1U);
  EXPECT_EQ(waits[0]["args"]["cause"], "failure");
}

TEST_F(FlightRecorder, NamesStayTextWhateverBytesTheyHold) {
  using std::string_literals::operator""s;
  const std::map<std::string, std::string> names{
      {"a\"},{\\\n\0</script>"s, "a\"},{\\\n\0</script>"s},
      {"caf\xc3\xa9 \xff", "caf\u00e9 \uFFFD"},
      {std::string(62, 'x') + "\xc3\xa9", std::string(62, 'x') + "\uFFFD"}};
  for (const auto& [given, written] : names) {
    {
      const TraceSpan span{std::string(given)};
    }
    EXPECT_EQ(spans(written).size(), 1U) << given;
  }
}

TEST_F(FlightRecorder, SpansCrowdOutOnlyOlderSpansAndShortOnesCanBeLeftOut) {
  heap.collect();
  {
    const TraceSpan span("old");
  }
  for (std::size_t made = 0; made < detail::kRecordedEvents; ++made) {
    const TraceSpan span("new");
    const TraceSpan brief("brief", std::chrono::hours(1));
  }
  std::map<std::string, std::size_t> counts;
  for (const nlohmann::json& span : spans()) ++counts[span["name"]];
  EXPECT_EQ(counts["new"], detail::kRecordedEvents);
  EXPECT_EQ(counts["old"] + counts["brief"], 0U);
  EXPECT_EQ(counts["full cycle"], 1U);
}

TEST(SpansAcrossFork, AChildRecordsUnderItsOwnThreadId) {
  {
    const TraceSpan span("in the parent");
  }
  const auto in_child = [] {
    {
      const TraceSpan span("in the child");
    }
    std::stringstream text;
    detail::write_flight_record(text, {});
    const nlohmann::json trace = nlohmann::json::parse(text);
    for (const nlohmann::json& event : trace["traceEvents"]) {
      if (event["name"] == "in the child") _exit(event["tid"] == getpid() ? 0 : 1);
    }
  };
  EXPECT_EXIT(in_child(), ::testing::ExitedWithCode(0), "");
}

TEST(LoadedLiterals, OnlyWhatALibraryHoldsIsRead) {
  EXPECT_EQ(detail::arch::literal_if_loaded("a literal"), "a literal");
  const std::string elsewhere(100, 'x');
  EXPECT_EQ(detail::arch::literal_if_loaded(elsewhere.c_str()), "");
  EXPECT_EQ(detail::arch::literal_if_loaded(nullptr), "");
}

TEST(EventRing, AnEventThatHasLostItsPlaceIsAddedAgain) {
  detail::EventRing<std::uint64_t, 2> ring;
  const auto sorted = [&] {
    std::vector<std::uint64_t> events = ring.read();
    std::ranges::sort(events);
    return events;
  };
  const std::size_t ticket = ring.add(1);
  ring.add(2);
  ring.replace(ticket, 3);
  EXPECT_EQ(sorted(), (std::vector<std::uint64_t>{2, 3}));
  ring.add(4);
  ring.replace(ticket, 5);
  EXPECT_EQ(sorted(), (std::vector<std::uint64_t>{4, 5}));
}

TEST(EventRing, NoReaderSeesATornEvent) {
  using Event = std::array<std::uint64_t, 16>;
  detail::EventRing<Event, 2> ring;
  std::atomic<int> writing = 2;
  const auto write = [&](std::uint64_t first) {
    for (std::uint64_t value = first; value < first + 20'000; ++value) {
      Event event{};
      event.fill(value);
      ring.add(event);
    }
    --writing;
  };
  const std::jthread one(write, 0);
  const std::jthread other(write, 1'000'000);
  do {
    for (const Event& event : ring.read()) ASSERT_EQ(std::ranges::count(event, event[0]), 16);
  } while (writing != 0);
  EXPECT_FALSE(ring.read().empty());
}

}  // namespace
}  // namespace tandem::test
