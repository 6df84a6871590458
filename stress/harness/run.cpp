#include "stress/harness/run.h"

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <string>

#include "stress/harness/hook.h"
#include "stress/harness/session.h"

namespace tandem::stress {
namespace {

using Clock = std::chrono::steady_clock;

std::string names_of(const PointSet& points) {
  std::string names;
  for (std::size_t at = 0; at < kPointCount; ++at) {
    if (points[at]) names.append(" ").append(name_of(static_cast<Point>(at)));
  }
  return points.none() ? " none" : names;
}

// What this kind of Heap is sure to pass, given time.
PointSet points_of(const HeapSettings& settings) {
  if (!settings.stress || settings.plan == Plan::non_moving) return {};
  PointSet points = ~PointSet();
  for (const Point point : {Point::nursery_opened, Point::regions_promoted, Point::slot_log_full,
                            Point::nursery_unmarked, Point::nursery_marked}) {
    points[index_of(point)] = settings.plan == Plan::generational;
  }
  return points;
}

void print_totals(const HeapSettings& settings, std::uint64_t operations, const Stats& stats) {
  std::printf("%s: %" PRIu64 " operations, %" PRIu64 " cycles (%" PRIu64 " young), %" PRIu64
              " objects and %" PRIu64 " bodies moved, %" PRIu64 " history entries, %" PRIu64
              " FromSpace stores\n",
              describe(settings).c_str(), operations, stats.cycles, stats.young_cycles,
              stats.objects_moved, stats.large_objects_moved, stats.history_entries,
              stats.fromspace_stores);
}

}  // namespace

std::uint64_t run(const Request& request) {
  Random random(request.seed);
  std::uint64_t total = 0;
  PointSet covered;
  for (const HeapSettings& settings : request.heaps) {
    Session session(settings, random.next());
    const Clock::time_point end = Clock::now() + (request.duration / std::ssize(request.heaps));
    PointSet owed = request.cover ? points_of(settings) : PointSet();
    std::uint64_t operations = 0;
    do {
      const RoundResult result = session.run_round(
          {.threads = request.threads != 0 ? request.threads : some_threads(random),
           .varies_mix = random.one_in(2),
           .delays = request.delays,
           .freeze = request.freeze});
      operations += result.operations;
      covered |= request.freeze ? result.frozen_at : points_reached();
      owed &= ~covered;
      if (owed.any() && Clock::now() > end + request.stall_limit) {
        fail(("stalled: these points were never covered:" + names_of(owed)).c_str());
      }
    } while (Clock::now() < end || owed.any());
    print_totals(settings, operations, session.heap().stats());
    total += operations;
  }
  std::printf("points not %s:%s\n", request.freeze ? "frozen at" : "reached",
              names_of(~covered).c_str());
  return total;
}

}  // namespace tandem::stress
