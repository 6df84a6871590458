#include "tandem/request_recorder.h"

#include <locale>
#include <stdexcept>

#include "collector/telemetry/waits.h"
#include "collector/testing/heap_fixture.h"

namespace tandem::test {
namespace {

using detail::TimedWait;
using detail::Wait;
using std::chrono::microseconds;
using std::chrono::milliseconds;

TEST(RequestRecorder, SplitsARequestIntoTheWaitsOfItsThreadAndTheRest) {
  Heap heap({.max_heap_bytes = 32 * kMiB});
  RequestRecorder recorder;
  heap.collect();
  {
    const RequestRecorder::Request request(recorder);
    std::thread([&] { heap.collect(); }).join();
  }
  EXPECT_EQ(recorder.times().waits.max().count(), 0);

  RequestRecorder waiting;
  {
    const RequestRecorder::Request request(waiting,
                                           RequestRecorder::Clock::now() - milliseconds(5));
    heap.collect();
  }
  const RequestRecorder::Times times = waiting.times();
  EXPECT_GT(times.waits.max().count(), 0);
  EXPECT_GE(times.rest.max(), milliseconds(5));
  EXPECT_EQ(times.waits.max() + times.rest.max(), times.total.max());
}

TEST(RequestRecorder, AWaitInsideAnotherCountsOnce) {
  const RequestRecorder recorder;
  const auto before = RequestRecorder::waited_by_this_thread();
  const auto start = RequestRecorder::Clock::now();
  {
    const TimedWait outer(Wait::attach);
    const TimedWait inner(Wait::commit);
    std::this_thread::sleep_for(milliseconds(2));
  }
  const auto length = RequestRecorder::Clock::now() - start;
  EXPECT_GE(RequestRecorder::waited_by_this_thread() - before, milliseconds(2));
  EXPECT_LE(RequestRecorder::waited_by_this_thread() - before, length);
  EXPECT_EQ(recorder.minimum_utilisation(milliseconds(2)), 0.0);
}

TEST(RequestRecorder, UtilisationIsTheWorstThreadsAndCountsOnlyImposedWaitsSinceItsStart) {
  const auto wait_for = [](Wait kind) {
    const TimedWait timed(kind);
    std::this_thread::sleep_for(milliseconds(1));
  };
  wait_for(Wait::admission);
  const RequestRecorder recorder;
  wait_for(Wait::collect);
  EXPECT_EQ(recorder.minimum_utilisation(milliseconds(1)), 1.0);
  std::thread(wait_for, Wait::admission).join();
  EXPECT_EQ(recorder.minimum_utilisation(milliseconds(1)), 0.0);
  EXPECT_EQ(recorder.minimum_utilisation(std::chrono::hours(1)), std::nullopt);
  EXPECT_TRUE(throws<std::invalid_argument>("give a positive one", [&] {
    static_cast<void>(recorder.minimum_utilisation(milliseconds(0)));
  }));
}

TEST(RequestRecorder, ThreadsLoseNoRequestAndNonsenseIsClamped) {
  RequestRecorder recorder;
  const auto record = [&](microseconds waits) {
    for (int made = 0; made < 5'000; ++made) recorder.add(microseconds(made), waits);
  };
  {
    const std::jthread one(record, microseconds(-1));
    const std::jthread other(record, microseconds(9'000));
    EXPECT_LE(recorder.times().total.count(), 10'000U);
  }
  const RequestRecorder::Times times = recorder.times();
  for (const LatencyHistogram* part : {&times.total, &times.waits, &times.rest}) {
    EXPECT_EQ(part->count(), 10'000U);
    EXPECT_EQ(part->max(), microseconds(4'999));
  }
}

TEST(RequestRecorder, ItsFilesDoNotFollowTheLocale) {
  struct Commas : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
  };
  RequestRecorder recorder;
  recorder.add(std::chrono::nanoseconds(1'500), {});
  const std::locale before = std::locale::global({std::locale::classic(), new Commas});
  EXPECT_TRUE(contains(recorder.times().total.hgrm_text(), "1.500 1.000000000000          1\n"));
  EXPECT_TRUE(contains(recorder.plot_script(), "\n1 1.5\n"));
  std::locale::global(before);
}

}  // namespace
}  // namespace tandem::test
