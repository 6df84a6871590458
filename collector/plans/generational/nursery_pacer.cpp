#include "collector/plans/generational/nursery_pacer.h"

#include <algorithm>

namespace tandem::detail {
namespace {

// A nursery of this size lets most of a request's data die, and fits in a server's last-level
// cache.
constexpr std::size_t kUsualNursery = std::size_t{8} << 20;
constexpr std::size_t kSmallestNursery = std::size_t{1} << 20;

// Survivors stay for a second cycle, and the old space needs room to grow.
constexpr std::size_t kNurseriesInBudget = 4;

constexpr double kCyclesInMean = 8;
constexpr int kPoorCyclesBorne = 2;
constexpr int kGoodCyclesToForgive = 16;
constexpr int kMostBackOffs = 6;  // 2^6 full cycles

}  // namespace

bool NurseryPacer::should_open(std::size_t full_budget) {
  const bool opens =
      full_cycles_to_skip_ == 0 && full_budget >= kNurseriesInBudget * kSmallestNursery;
  full_cycles_to_skip_ = std::max(full_cycles_to_skip_ - 1, 0);
  return opens;
}

bool NurseryPacer::are_objects_born_old(std::size_t allocated_bytes, std::size_t fixed_bytes) {
  constexpr std::size_t kLeastEvidence = std::size_t{4} << 20;
  return fixed_bytes >= std::max(allocated_bytes / 8 * 7, kLeastEvidence);
}

// Where half survives, a young cycle does the work of a full one and frees little. A trial in which
// nearly all of a good-sized nursery survives gets no second chance, since it delays a full cycle.
bool NurseryPacer::observe(const Cycle& cycle) {
  cpu_time_ = (cpu_time_ + cycle.cpu_time) / 2;
  wall_time_ += (cycle.wall_time - wall_time_) / kCyclesInMean;
  allocated_bytes_ +=
      (static_cast<double>(cycle.allocated_bytes) - allocated_bytes_) / kCyclesInMean;
  freed_bytes_ += (static_cast<double>(cycle.freed_bytes) - freed_bytes_) / kCyclesInMean;
  // With no room even now, all that is allocated becomes old, as if it had survived.
  if (cycle.has_room && 2 * cycle.surviving_bytes <= cycle.allocated_bytes) {
    has_paid_ = true;
    poor_cycles_ = 0;
    if (++good_cycles_ >= kGoodCyclesToForgive) good_cycles_ = back_offs_ = 0;
    return true;
  }
  const bool is_hopeless = !has_paid_ && cycle.allocated_bytes >= kUsualNursery / 2 &&
                           cycle.surviving_bytes >= cycle.allocated_bytes / 8 * 7;
  if (++poor_cycles_ < kPoorCyclesBorne && !is_hopeless) return true;
  back_off();
  return false;
}

void NurseryPacer::observe_growth() {
  back_offs_ = 0;
  full_cycles_to_skip_ = std::min(full_cycles_to_skip_, 1);
}

void NurseryPacer::back_off() {
  cpu_time_ = {};  // so that the next trial is a small one
  allocated_bytes_ = freed_bytes_ = 0;
  has_paid_ = false;
  full_cycles_to_skip_ = (1 << back_offs_) - 1;
  back_offs_ = std::min(back_offs_ + 1, kMostBackOffs);
  poor_cycles_ = good_cycles_ = 0;
}

Pacer::Nursery NurseryPacer::plan(const Pacer& full, std::size_t began_at) const {
  const std::size_t size =
      std::min(std::max(full.allocation_worth(cpu_time_), kUsualNursery),
               std::max(full.budget_beside_nursery() / kNurseriesInBudget, kSmallestNursery));
  return {.trigger_bytes = began_at + size,
          .freed_share = has_paid_ ? std::min(freed_bytes_ / (allocated_bytes_ + 1), 1.0) : 0,
          .cycle_time = wall_time_};
}

}  // namespace tandem::detail
