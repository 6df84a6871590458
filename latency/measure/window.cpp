#include "latency/measure/window.h"

#include <algorithm>
#include <vector>

namespace tandem::latency {
namespace {

MmuCurve mmu_curve(const std::vector<Pause>& pauses, Nanos run_length) {
  MmuCurve curve;
  std::ranges::transform(kMmuWindows, curve.begin(), [&](Nanos window) {
    return minimum_utilisation(pauses, run_length, window);
  });
  return curve;
}

void keep_lower(MmuCurve& curve, const MmuCurve& other) {
  std::ranges::transform(curve, other, curve.begin(), [](auto ours, auto theirs) {
    return ours && (!theirs || *ours < *theirs) ? ours : theirs;
  });
}

}  // namespace

void Recording::conclude(const std::deque<Stall>& all_stalls, Nanos threshold, Nanos run_length) {
  std::vector<Pause> own;
  std::vector<Pause> wall;
  for (const Stall& stall : all_stalls) {
    wall.push_back({stall.start, stall.length});
    worst_machine = std::max(worst_machine, stall.length - stall.own);
    worst_queued = std::max(worst_queued, stall.queued);
    if (stall.own < threshold) continue;
    own.push_back({stall.start, stall.own});
    own_stalls.add(stall.own);
    own_total += stall.own;
  }
  stalls = all_stalls.size();
  elapsed = run_length;
  if (elapsed > Nanos{}) {
    operations_per_second = static_cast<double>(latency.count()) / to_seconds(elapsed);
  }
  own_mmu = mmu_curve(own, elapsed);
  wall_mmu = mmu_curve(wall, elapsed);
}

void Recording::merge(const Recording& other) {
  latency.merge(other.latency);
  own_stalls.merge(other.own_stalls);
  stalls += other.stalls;
  unserved += other.unserved;
  operations_per_second += other.operations_per_second;
  elapsed = std::max(elapsed, other.elapsed);
  own_total += other.own_total;
  worst_machine = std::max(worst_machine, other.worst_machine);
  worst_queued = std::max(worst_queued, other.worst_queued);
  keep_lower(own_mmu, other.own_mmu);
  keep_lower(wall_mmu, other.wall_mmu);
}

}  // namespace tandem::latency
