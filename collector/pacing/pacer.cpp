#include "collector/pacing/pacer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tandem/abi/layout.h"

namespace tandem::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMegabyte = std::size_t{1} << 20;

// The share of one core that full cycles aim to use if memory allows. The larger share is for work
// that should not be put off: young cycles, whose nursery should stay in the cache, and the first
// look for what a quiet program has dropped.
constexpr double kCpuShare = 0.05;
constexpr double kPromptCpuShare = 0.15;

// The garbage that may pile up between full cycles, however small the live data is. Up to the
// second figure it may be twice that data, since a small heap gains more by saving CPU time than
// memory.
constexpr std::size_t kLeastAllowance = 8 * kMegabyte;
constexpr std::size_t kAllowanceOfSmallHeap = 64 * kMegabyte;
// The first cycle comes sooner. It costs little, and no nursery opens before it.
constexpr std::size_t kFirstAllowance = 2 * kMegabyte;

// The estimate of the allocation rate follows a rise at once, and a fall more slowly.
constexpr Pacer::Seconds kRiseTime = 10ms;
constexpr Pacer::Seconds kFallTime = 200ms;
constexpr Pacer::Seconds kMemoryOfLargeScopes = 10s;
constexpr Pacer::Seconds kMemoryOfPeak = 60s;

// A longer gap between samples means that the process was stopped, which is nobody's stall.
constexpr Pacer::Seconds kLongestGap = 100ms;

// A cycle starts while this many cycles' worth of allocation fits before threads would wait.
constexpr double kRunwayCycles = 1.5;

// The time from a cycle to the next, if the program is active but allocates too little to cause it.
constexpr Pacer::Seconds kShortestPeriod = 500ms;
constexpr Pacer::Seconds kLongestPeriod = 6s;
constexpr int kLongestBackOff = 6;  // 2^6 periods

// Memory is committed this far ahead, which covers the time for which the pager may be kept from a
// core; and it is kept if it will be used within the second time.
constexpr Pacer::Seconds kCommitAhead = 100ms;
constexpr Pacer::Seconds kKeepAhead = 1s;

// A huge page can take this long to commit, where a virtual machine's host must back it first.
constexpr Pacer::Seconds kSlowCommit = 2ms;
constexpr Pacer::Seconds kLongestStandingBack = 10ms;

constexpr std::size_t kLongBacklog = 10'000;         // of destructors
constexpr std::chrono::nanoseconds kTimeToMark{25};  // one object

// A program should stay under this share of the sustainable rate.
constexpr double kSafeLoad = 0.7;

std::size_t whole(double bytes) { return static_cast<std::size_t>(bytes); }

std::size_t least_allowance(std::size_t live_bytes) {
  return std::max(live_bytes / 10, kLeastAllowance);
}

}  // namespace

void Pacer::observe(const Sample& sample) {
  const Sample last = std::exchange(now_, sample);
  const Seconds interval = std::max<Seconds>(sample.now - last.now, 1ns);
  const auto bytes = static_cast<double>(sample.allocated_bytes - last.allocated_bytes);
  const auto follow_rate = [&](double& estimate, double amount, Seconds rise_time) {
    const double rate = amount / interval.count();
    estimate +=
        (rate - estimate) * -std::expm1(-interval / (rate > estimate ? rise_time : kFallTime));
  };
  follow_rate(bytes_per_second_, bytes, kRiseTime);
  follow_rate(mean_bytes_per_second_, bytes, kFallTime);

  // A peak is forgotten slowly, or as soon as its memory is given back.
  const double earlier_peak =
      std::min(peak_used_bytes_ * std::exp(-interval / kMemoryOfPeak),
               static_cast<double>(last.used_bytes + allocated_in(kKeepAhead)));
  peak_used_bytes_ = std::max(earlier_peak, static_cast<double>(sample.used_bytes));
  follow_rate(growth_per_second_, peak_used_bytes_ - earlier_peak, kFallTime);

  const double fading = std::exp(-interval / kMemoryOfLargeScopes);
  const auto scope = static_cast<double>(sample.largest_scope_bytes);
  recurring_scope_ = std::max(recurring_scope_ * fading, std::min(scope, largest_scope_));
  largest_scope_ = std::max(largest_scope_ * fading, scope);

  const auto rest = [&](Seconds& time, bool is_resting) {
    time = is_resting ? time + std::min(interval, kLongestGap) : Seconds::zero();
  };
  // The count only pauses while nobody waits, since a thread may leave the line and come back.
  if (const auto& progress = sample.collector_progress) {
    rest(collector_rest_, std::exchange(collector_progress_, progress) == progress);
  }
  rest(destructors_rest_, sample.destructors_run == last.destructors_run &&
                              sample.destructors_run < last.destructors_due);
  finish_audit();
}

void Pacer::finish_audit() {
  if (audit_ && (now_.destructors_run >= audit_->destructors_due || are_destructors_stalled())) {
    live_external_bytes_ = saturating_subtract(
        now_.external_bytes, now_.external_added_bytes - audit_->external_added_bytes);
    audit_.reset();
  }
  live_external_bytes_ = std::min(live_external_bytes_, now_.external_bytes);
}

// What has been allocated since the last full cycle began, and no young cycle has freed.
std::size_t Pacer::floating_now() const {
  return saturating_subtract(now_.allocated_bytes - start_.allocated_bytes, young_freed_bytes_);
}

void Pacer::count_retained() {
  retained_bytes_ = std::max(saturating_subtract(now_.used_bytes, floating_now()),
                             std::min(last_.live_bytes, now_.used_bytes));
}

void Pacer::begin_cycle(CycleCause cause) {
  running_ = cause;
  added_bytes_ = now_.allocated_bytes - std::exchange(start_, now_).allocated_bytes;
  young_freed_bytes_ = 0;
}

// Threads go on from here, so the ledger's terms cannot wait for the end of the cycle.
void Pacer::note_sweep(std::size_t live_bytes) {
  last_.live_bytes = live_bytes;
  count_retained();
  held_bytes_ = saturating_subtract(now_.committed_bytes, retained_bytes_);
  dying_bytes_ = now_.dying_bytes;
  if (!audit_) audit_ = {start_.external_added_bytes, now_.destructors_due};
  finish_audit();
}

void Pacer::end_cycle(const Cycle& cycle) {
  last_ = cycle;
  end_time_ = now_.now;
  const Seconds wall_time = now_.now - start_.now;
  const auto follow_time = [](Seconds& estimate, Seconds time) {
    estimate = std::max({time, (estimate + time) / 2, Seconds(10us)});
  };
  follow_time(cycle_time_, wall_time);
  follow_time(time_outside_marking_, wall_time - cycle.marking_time);
  earlier_floating_bytes_ = std::exchange(floating_bytes_, floating_now());
  count_retained();
  const std::size_t freed = saturating_subtract(start_.used_bytes, retained_bytes_);
  const bool is_futile = std::exchange(running_, std::nullopt) == CycleCause::period &&
                         freed + cycle.evacuated_bytes < allowance(cycle.live_bytes);
  futile_cycles_ = is_futile ? std::min(futile_cycles_ + 1, kLongestBackOff) : 0;
}

void Pacer::note_nursery(const std::optional<Nursery>& nursery, std::size_t freed_bytes) {
  nursery_ = nursery;
  young_freed_bytes_ += freed_bytes;
  left_by_young_bytes_ = floating_now();
}

std::size_t Pacer::allocated_in(Seconds time) const {
  return whole(
      std::min(bytes_per_second_ * time.count(), static_cast<double>(now_.capacity_bytes)));
}

bool Pacer::is_allocating() const { return allocated_in(kKeepAhead) >= kRegionBytes; }

bool Pacer::are_destructors_stalled() const { return destructors_rest_ >= settings_.patience; }

// For how long a full cycle lets garbage pile up. While it marks, young cycles free most of that.
// The figure is doubled then, because the nursery takes room, and its cycles slow the marking.
Pacer::Seconds Pacer::piling_time() const {
  if (!nursery_) return cycle_time_;
  const Seconds saved = nursery_->freed_share * (cycle_time_ - time_outside_marking_);
  return std::min(cycle_time_, 2 * (cycle_time_ - saved + nursery_->cycle_time));
}

std::size_t Pacer::allocation_worth(Seconds cpu_time) const {
  return allocated_in(cpu_time / kPromptCpuShare);
}

// Memory buys CPU time: the faster the program allocates, the more garbage is let pile up. But with
// what is allocated during the cycle, and with waste and tables, a large heap should stay within
// twice its live data. A heap that has been larger may have `held_bytes` more than that data
// committed anyway. It uses them, with a margin so that it does not grow again.
std::size_t Pacer::allowance(std::size_t live_bytes, std::size_t held_bytes) const {
  if (settings_.growth_percent != 0) {
    return std::max(live_bytes / 100 * settings_.growth_percent, 4 * kMegabyte);
  }
  const std::size_t garbage = std::clamp(held_bytes, live_bytes, live_bytes / 2 * 3) / 4 * 3;
  const std::size_t most = std::max(garbage - std::min(allocated_in(piling_time()), garbage / 2),
                                    std::min(2 * live_bytes, kAllowanceOfSmallHeap));
  return std::max(std::min(allocated_in(last_.cpu_time / kCpuShare), most),
                  least_allowance(live_bytes));
}

std::size_t Pacer::room() const {
  return saturating_subtract(now_.capacity_bytes, retained_bytes_);
}

// The limits are shares of the room that collection can make, so a heap that is really full reaches
// bad_alloc in a few cycles, and does not crawl towards it.
Ledger::Terms Pacer::terms() const {
  const std::size_t coming = last_.evacuated_bytes + (are_destructors_stalled() ? 0 : dying_bytes_);
  const std::size_t not_live = saturating_subtract(now_.capacity_bytes, last_.live_bytes);
  // While copies lack room, waste counts as room that is to come, and they get a band of their own.
  // Otherwise threads would take all that each copy frees, and the heap would never be compacted.
  const bool is_compacting = last_.lacked_room_for_copies && last_.evacuated_bytes != 0;
  const std::size_t to_be_had =
      is_compacting
          ? not_live
          : std::min(saturating_subtract(now_.capacity_bytes + coming, retained_bytes_), not_live);
  const std::size_t band = std::min(now_.capacity_bytes / 8, to_be_had / 6);
  // The floor must hold what is in no forecast: a large Scope that comes seldom, and the rest of
  // the region that each kind of object takes for itself.
  const std::size_t unforeseen = std::max(whole(2 * recurring_scope_), 4 * kRegionBytes);
  const std::size_t floor = std::clamp(unforeseen, band, to_be_had / 3);
  const std::size_t for_copies = is_compacting ? band / 2 : 0;
  return {.room_bytes = to_be_had,
          .paced_bytes = floor + for_copies + band,
          .floor_bytes = floor + for_copies,
          .kept_bytes = floor - for_copies,
          .cycle_time = std::chrono::duration_cast<arch::Duration>(piling_time())};
}

// Whether full cycles must run back to back, or fall behind even then: what is allocated during one
// is freed only by the next. The rate alone would not show it, since waiting has lowered that.
bool Pacer::is_outrun(std::size_t usable_bytes) const {
  return floating_bytes_ + std::max(earlier_floating_bytes_, runway()) > usable_bytes &&
         2 * mean_bytes_per_second_ * piling_time().count() >
             kSafeLoad * static_cast<double>(usable_bytes);
}

std::size_t Pacer::budget_beside_nursery() const {
  return std::min(allowance(last_.live_bytes), room() / 2);
}

// Each space that moves may waste this much. A program that has stopped allocating fills no holes.
std::size_t Pacer::tolerable_waste(std::size_t live_bytes) const {
  return std::min(allowance(live_bytes) / (is_allocating() ? 2 : 4),
                  saturating_subtract(now_.capacity_bytes, live_bytes) / 8);
}

std::size_t Pacer::tolerate_waste(std::size_t live_bytes) {
  return tolerated_waste_ = tolerable_waste(live_bytes);
}

// Whether another cycle is worth running even if the program never runs again: evacuated regions
// need one, and so does waste that was tolerable while the program was busy.
bool Pacer::has_loose_ends() const {
  return last_.evacuated_bytes != 0 ||
         (!is_allocating() && tolerated_waste_ > tolerable_waste(last_.live_bytes) + kRegionBytes);
}

CycleCause Pacer::cause_by_time(bool is_outrun) const {
  if (!now_.is_active && !has_loose_ends()) return CycleCause::none;
  const Seconds rest = now_.now - end_time_;
  const Seconds fair_rest = last_.cpu_time / kPromptCpuShare;
  const std::size_t free = saturating_subtract(now_.capacity_bytes, now_.used_bytes);
  if (whole(largest_scope_) > free && rest >= std::max<Seconds>(fair_rest, 10ms)) {
    return CycleCause::large_scope;
  }
  const Seconds first = std::max(fair_rest, kShortestPeriod);
  const Seconds longest = std::max(last_.cpu_time / kCpuShare, kLongestPeriod);
  Seconds period = std::min(first * (1 << futile_cycles_), longest);
  // A program whose garbage piles up this fast sets off its own cycles, each of which frees more.
  const double piling_share = nursery_ ? 1 - nursery_->freed_share : 1;
  if (allocated_in(piling_share * first) > least_allowance(last_.live_bytes)) period = longest;
  // A full cycle would slow a program that relies on young ones.
  if (is_outrun) period = first * (1 << kLongestBackOff);
  if (last_.evacuated_bytes > allowance(last_.live_bytes)) period = last_.cpu_time;
  return rest >= period ? CycleCause::period : CycleCause::none;
}

std::size_t Pacer::runway() const { return allocated_in(kRunwayCycles * piling_time()); }

// What the last full cycle left floating may be the whole allowance. The next would then start at
// once and close the nursery, time after time, before any young cycle could show that it pays.
std::size_t Pacer::wanted_garbage(std::size_t held_bytes) const {
  if (last_.cpu_time == Seconds::zero() && settings_.growth_percent == 0) return kFirstAllowance;
  const std::size_t bytes = allowance(last_.live_bytes, held_bytes);
  return nursery_ ? std::max(bytes, floating_bytes_ + (bytes / 2)) : bytes;
}

// How much of `usable_bytes` may fill with garbage before a full cycle must start.
std::size_t Pacer::affordable(std::size_t usable_bytes) const {
  // While young cycles free nearly all that is new, a full one would only leave as much floating as
  // it found. So a nursery that pays gets all the room, as does one that might save the program.
  if (nursery_ && (nursery_->freed_share != 0 || is_outrun(usable_bytes)) &&
      left_by_young_bytes_ < floating_bytes_ + (usable_bytes / 8)) {
    return usable_bytes;
  }
  // A quarter is kept for a rate that rises suddenly.
  return saturating_subtract(usable_bytes, std::max(runway(), usable_bytes / 4));
}

// Whether a cycle is due or running that will free memory sooner than the pager could commit some.
// The two often share a core, so a commit would hold that cycle up. More garbage would then pile up
// than the commit has made room for, and call for the next commit.
bool Pacer::is_short_cycle_at_hand(std::size_t trigger_bytes) const {
  if (running_) return cycle_time_ < kSlowCommit && now_.now - start_.now < kLongestStandingBack;
  const auto has_just_passed = [this](std::size_t trigger) {
    return now_.allocated_bytes >= trigger &&
           now_.allocated_bytes - trigger < allocated_in(kLongestStandingBack);
  };
  return (cycle_time_ < kSlowCommit && has_just_passed(trigger_bytes)) ||
         (nursery_ && nursery_->cycle_time < kSlowCommit &&
          has_just_passed(nursery_->trigger_bytes));
}

// Whether the heap has far outgrown what was planned for the running cycle. Live data seldom
// doubles in that time, so the rest is garbage. Where that has destructors, the next cycle takes
// the longer for it, and a pager that went on taking half of the core would keep the collector from
// catching up.
bool Pacer::is_collector_falling_behind() const {
  return running_ && now_.would_commit_delay_collector &&
         now_.used_bytes > (2 * last_.live_bytes) + allowance(last_.live_bytes);
}

Pacer::Decisions Pacer::decide() const {
  Decisions next{.terms = terms(), .bytes_per_second = whole(mean_bytes_per_second_)};
  const std::size_t wanted = wanted_garbage(held_bytes_);
  const std::size_t usable = saturating_subtract(room(), next.terms.paced_bytes);  // with no wait
  const std::size_t budget = std::max(std::min(wanted, affordable(usable)), kRegionBytes / 4);
  if (!running_) {
    next.trigger_bytes = start_.allocated_bytes + young_freed_bytes_ + budget;
    next.trigger_cause = budget < wanted ? CycleCause::runway : CycleCause::allowance;
    next.due = now_.allocated_bytes >= next.trigger_bytes ? next.trigger_cause
                                                          : cause_by_time(is_outrun(usable));
  }

  const std::size_t external_budget =
      std::max((last_.live_bytes + live_external_bytes_) / 2, 16 * kMegabyte);
  next.external_trigger_bytes = start_.external_added_bytes + external_budget;
  next.external_limit_bytes = live_external_bytes_ + std::max(room(), 2 * external_budget);

  // Below its recent peak, the heap allocates from what its cycles have freed.
  const std::size_t growth = whole(growth_per_second_ * kCommitAhead.count());
  next.ready_floor =
      std::min({std::clamp(growth, 4 * kMegabyte, 64 * kMegabyte),
                std::max(now_.used_bytes / 4, 2 * kMegabyte), now_.capacity_bytes / 8});
  next.pager_stands_back = is_short_cycle_at_hand(next.trigger_bytes);
  // The slack keeps a peak that wavers from being released and committed again in every cycle.
  // Using that slack must not add to it.
  const std::size_t peak = retained_bytes_ + (2 * std::min(budget, wanted_garbage(0))) + runway();
  next.ready_ceiling = next.ready_floor + std::min(saturating_subtract(peak, now_.used_bytes),
                                                   allocated_in(kKeepAhead));
  // This lasts for up to a whole cycle, so threads must not keep waking the pager meanwhile.
  if (is_collector_falling_behind()) next.ready_floor = 0;

  // The inequality of docs/sizing.md. Garbage stays for two cycles, and for two more if it waits
  // for its destructor.
  const double dying_share = std::min(
      1.0, static_cast<double>(dying_bytes_) / static_cast<double>(added_bytes_ + kRegionBytes));
  const Seconds stay = 2 * (piling_time() + (dying_share * cycle_time_));
  next.sustainable_bytes_per_second = whole(
      static_cast<double>(saturating_subtract(room() + dying_bytes_, next.terms.paced_bytes)) /
      stay.count());
  // Two thirds of the room are usable. A program that would need more than 60% of the cap is too
  // fast, and not too large.
  const std::size_t wanted_room = std::clamp(allocated_in(1.5 * stay / kSafeLoad),
                                             now_.capacity_bytes / 3, now_.capacity_bytes / 5 * 3);
  next.excess_bytes = saturating_subtract(last_.live_bytes + wanted_room, now_.capacity_bytes);

  // A trace must mark each object whose destructor is due, and can free none of them. So it waits
  // for a long backlog, but for little more than the time that marking it would take.
  const std::size_t backlog = saturating_subtract(now_.destructors_due, now_.destructors_run);
  if (backlog >= kLongBacklog) next.time_for_destructors = backlog * kTimeToMark;

  next.is_collector_stalled = collector_rest_ >= settings_.patience;
  next.is_idle = !now_.is_active && !running_ && !has_loose_ends() && !is_allocating();
  return next;
}

}  // namespace tandem::detail
