// A long run. Each kind of Heap has two turns, so that drift shows both within one Heap's life and
// from one Heap to a later one.

#include <algorithm>
#include <array>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "stress/harness/drift.h"
#include "stress/harness/hook.h"
#include "stress/harness/resident_memory.h"
#include "stress/harness/run.h"
#include "stress/harness/session.h"

namespace tandem::stress {
namespace {

using std::chrono::steady_clock;

constexpr int kTurns = 2;
constexpr int kSamplesInTurn = 64;
constexpr double kBytesInMiB = 1 << 20;

struct Figure {
  const char* name;
  Tolerance tolerance;
};

// A busy neighbour can double even a thread's own CPU time, through the caches.
constexpr std::array<Figure, 4> kFigures{{{"RSS MiB", {.ratio = 1.1, .slack = 16}},
                                          {"metadata MiB", {.ratio = 1.1, .slack = 1}},
                                          {"batch p50 us", {.ratio = 2.5, .slack = 0}},
                                          {"batch p99 us", {.ratio = 4, .slack = 0}}}};

using Sample = std::array<double, kFigures.size()>;

// Memory is measured after compaction, so that it does not depend on where a cycle stands.
Sample measure(Session& session, const RoundResult& steady, const ResidentMemory& resident) {
  session.heap().compact();
  return {static_cast<double>(resident.bytes()) / kBytesInMiB,
          static_cast<double>(metadata_bytes()) / kBytesInMiB,
          quantile(steady.batch_nanoseconds, 0.5) / 1000,
          quantile(steady.batch_nanoseconds, 0.99) / 1000};
}

void expect_no_drift(std::span<const Sample> samples, const char* when) {
  for (std::size_t figure = 0; figure < kFigures.size(); ++figure) {
    std::vector<double> series;
    for (const Sample& sample : samples) series.push_back(sample[figure]);
    if (const auto drift = find_drift(series, kFigures[figure].tolerance)) {
      fail((std::string(kFigures[figure].name) + " drifted from " + std::to_string(drift->early) +
            " to " + std::to_string(drift->late) + " " + when)
               .c_str());
    }
  }
}

class Soak {
 public:
  explicit Soak(const Request& request) : request_(request), random_(request.seed) {}

  std::uint64_t run() {
    const auto turn_time = request_.duration / (kTurns * std::ssize(request_.heaps));
    std::vector<std::vector<Sample>> samples(request_.heaps.size());
    steady_clock::time_point end = start_;
    for (int turn = 0; turn < kTurns; ++turn) {
      for (std::size_t kind = 0; kind < samples.size(); ++kind) {
        const std::vector<Sample> more = run_turn(request_.heaps[kind], end += turn_time);
        samples[kind].insert(samples[kind].end(), more.begin(), more.end());
        if (turn != 0) expect_no_drift(samples[kind], "from one Heap to a later one");
      }
    }
    std::printf("%s\n", is_too_short_ ? "too short to judge drift in every Heap" : "no drift");
    return operations_;
  }

 private:
  std::vector<Sample> run_turn(const HeapSettings& settings, steady_clock::time_point end) {
    Session session(settings, random_.next());
    const steady_clock::duration interval = (end - steady_clock::now()) / kSamplesInTurn;
    std::vector<Sample> samples;
    do {
      const steady_clock::time_point due = std::min(end, steady_clock::now() + interval);
      RoundResult steady;
      do {
        operations_ += session.run_round(some_round()).operations;
        steady = session.run_round({.threads = cores_});
        operations_ += steady.operations;
      } while (steady_clock::now() < due);
      samples.push_back(measure(session, steady, resident_));
      if (samples.size() % 16 == 1) print_progress(settings, samples.back());
    } while (steady_clock::now() < end);

    is_too_short_ = is_too_short_ || samples.size() < kFewestDriftSamples;
    expect_no_drift(samples, "within one Heap");
    return samples;
  }

  RoundSettings some_round() {
    return {.threads = std::max(some_threads(random_), random_.one_in(2) ? cores_ : 1),
            .varies_mix = true,
            .delays = random_.one_in(3),
            .freeze = random_.one_in(8)};
  }

  void print_progress(const HeapSettings& settings, const Sample& sample) const {
    std::printf("%7.0f s %13" PRIu64 " operations",
                std::chrono::duration<double>(steady_clock::now() - start_).count(), operations_);
    for (std::size_t figure = 0; figure < kFigures.size(); ++figure) {
      std::printf("  %s %.1f", kFigures[figure].name, sample[figure]);
    }
    std::printf("  %s\n", describe(settings).c_str());
  }

  const Request& request_;
  const std::size_t cores_ =
      std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, kMostThreads);
  const steady_clock::time_point start_ = steady_clock::now();
  const ResidentMemory resident_;
  Random random_;
  std::uint64_t operations_ = 0;
  bool is_too_short_ = false;
};

}  // namespace

std::uint64_t soak(const Request& request) { return Soak(request).run(); }

}  // namespace tandem::stress
