#pragma once

// A service and its collector in simulated time, for tests of pacing. The Pacer, the NurseryPacer,
// the Ledger and the WaitingLine are the ones that ship. Only the threads, the heap's bytes and the
// work of a cycle are made up, from a seed.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <random>
#include <utility>
#include <vector>

#include "arch/linux/pages.h"
#include "collector/pacing/pacer.h"
#include "collector/pacing/waiting_line.h"
#include "collector/plans/generational/nursery_pacer.h"
#include "tandem/abi/layout.h"

namespace tandem::test {

class SimulatedService {
 public:
  using Seconds = detail::Pacer::Seconds;
  using Time = detail::arch::Time;

  // A test may change these between runs.
  struct Load {
    double capacity = 250e6;
    double live = 100e6;
    std::size_t threads = 1;
    double rate = 0;             // that the threads ask for, in bytes a second
    double scope_bytes = 256e3;  // on average
    Seconds scope_time{50e-6};
    double huge_bytes = 0;  // what one Scope in `huge_one_in` takes instead
    unsigned huge_one_in = 200;
    double first_thread_bytes = 0;    // what that one takes instead, once a second
    bool are_threads_new = false;     // each Scope is the first of its thread
    double kept_share = 0;            // of what is allocated, which adds to the live data
    double young_death_share = 0;     // which a young cycle can free; 0 means no nursery
    double young_time_share = 0.005;  // of a full cycle's, if nothing survives
    bool has_only_holes = false;      // which a nursery cannot use
    double waste_share = 0;  // of the garbage, which is freed only by copying as many live bytes
    double destructor_share = 0;
    double destructor_rate = 1e9;
    double external_per_byte = 0;
    Seconds cycle_time{0.1};  // give or take a tenth
    Seconds move_time{};      // from the sweep to the end of the cycle
    bool is_collector_stuck = false;
    bool is_reading = false;  // Scopes open, whether or not they allocate
    unsigned growth_percent = 0;
    bool do_destructors_free = true;  // anything that the threads can use
    unsigned kinds = 0;               // of object, each of which takes whole regions for itself
    Seconds commit_time{};            // of a huge page, on the collector's core; 0 means no pager
    Seconds time_to_order_byte{};     // which the dead that have destructors add to a cycle
    bool has_had_cycle = true;        // or else the Heap is new
  };

  // Of one run.
  struct Figures {
    double rate = 0;
    double peak_bytes = 0;
    double peak_external_bytes = 0;
    std::size_t waits = 0;
    std::size_t failures = 0;
    Seconds longest_wait{};
    std::size_t cycles = 0;  // full ones
    std::size_t young_cycles = 0;
    std::array<std::size_t, detail::kCycleCauses.size()> cycle_causes{};
    std::array<std::size_t, detail::kWaitEnds.size()> wait_ends{};

    [[nodiscard]] std::size_t of(detail::CycleCause cause) const {
      return cycle_causes[static_cast<std::size_t>(cause)];
    }
    [[nodiscard]] std::size_t of(detail::WaitEnd end) const {
      return wait_ends[static_cast<std::size_t>(end)];
    }
  };

  SimulatedService(const Load& first_load, unsigned seed)
      : load(first_load),
        random_(seed),
        threads_(load.threads),
        pacer_({.growth_percent = load.growth_percent}, sample()) {
    for (Thread& thread : threads_) after(think_time() * uniform(0, 1), [&] { arrive(thread); });
    tick();
    if (load.has_had_cycle) begin_cycle(detail::CycleCause::call);
  }

  Figures run(double seconds) {
    figures_ = {};
    const std::size_t allocated_before = allocated_;
    const Time end = now_ + duration(Seconds(seconds));
    while (events_.top().time <= end) {
      const Event event = events_.top();
      events_.pop();
      now_ = std::max(now_, event.time);
      event.action();
    }
    now_ = end;
    figures_.rate = static_cast<double>(allocated_ - allocated_before) / seconds;
    return figures_;
  }

  // As SIGSTOP does: time passes, and nothing else happens.
  void stop_for(Seconds time) {
    std::priority_queue<Event> later;
    for (; !events_.empty(); events_.pop()) {
      later.push({events_.top().time + duration(time), events_.top().action});
    }
    events_.swap(later);
    now_ += duration(time);
  }

  // One Scope that makes `bytes` of live data, with no thread around it. Returns false if it fails.
  bool make_live(double bytes) {
    if (bytes > free_bytes()) return false;
    load.live += bytes;
    detail::Account account;
    allocated_ += whole(bytes);
    ledger_.charge(account, whole(bytes), {});
    ledger_.settle(account);
    return true;
  }
  void drop(double bytes) {
    load.live -= bytes;
    garbage_ += bytes;
    is_active_ = true;
  }

  [[nodiscard]] double used_bytes() const {
    return load.live + garbage_ + condemned_ + dying_ + destroyed_ + waste_ + evacuated_;
  }

  Load load;
  detail::Pacer::Decisions decisions;
  double committed_bytes = 0;        // if there is a pager, which releases nothing here
  std::size_t idle_pager_wakes = 0;  // a thread has rung for it, and it has committed nothing
  std::size_t tolerated_waste = 0;   // by the last sweep

 private:
  struct Thread {
    detail::Account account;
    std::optional<detail::Waiter> waiter;
    Time arrived;
  };
  struct Event {
    bool operator<(const Event& other) const { return time > other.time; }
    Time time;
    std::function<void()> action;
  };

  static constexpr double kObjectBytes = 64;    // of those with destructors
  static constexpr double kMarkingShare = 0.9;  // of a full cycle

  static std::size_t whole(double bytes) { return static_cast<std::size_t>(std::max(bytes, 0.0)); }
  static detail::arch::Duration duration(Seconds time) {
    return std::chrono::duration_cast<detail::arch::Duration>(time);
  }
  static Time clock() { return now_; }
  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  void after(Seconds delay, std::function<void()> action) {
    events_.push({now_ + duration(delay), std::move(action)});
  }
  [[nodiscard]] double free_bytes() const { return load.capacity - used_bytes(); }
  [[nodiscard]] double hole_bytes() const {
    double total = 0;
    for (const auto& [kind, bytes] : holes_of_kinds_) total += bytes;
    return total;
  }
  [[nodiscard]] Seconds think_time() const {
    if (load.rate == 0) return Seconds(0.01);
    const Seconds period(load.scope_bytes * static_cast<double>(load.threads) / load.rate);
    return std::max(period - load.scope_time, Seconds::zero());
  }

  // A thread.

  void arrive(Thread& thread) {
    is_active_ |= load.is_reading;
    if (load.rate == 0) return after(think_time(), [&] { arrive(thread); });
    thread.arrived = now_;
    if (line_.try_admit(thread.account, is_external_over_limit(), clock, thread.waiter)) {
      return enter(thread);
    }
    line_.join(*thread.waiter, evidence());
    if (line_.try_release(*thread.waiter, evidence())) return enter(thread);
    ++figures_.waits;
    request_sweep();
    if (!std::exchange(is_serving_, true)) after(kServeTime, [this] { serve_again(); });
    if (thread.waiter->turn <= now_) return;
    after(thread.waiter->turn - now_, [this, &thread, arrived = now_] {
      if (thread.arrived != arrived || thread.waiter->end) return;
      if (line_.try_release(*thread.waiter, evidence())) end_wait(thread);
    });
  }

  void end_wait(Thread& thread) {
    figures_.longest_wait = std::max<Seconds>(figures_.longest_wait, now_ - thread.arrived);
    ++figures_.wait_ends[static_cast<std::size_t>(*thread.waiter->end)];
    enter(thread);
  }

  // It takes its memory at the very end, which is the hardest case for a promise.
  void enter(Thread& thread) {
    is_active_ = true;
    after(load.scope_time, [this, &thread] {
      const bool is_huge = load.huge_bytes != 0 && random_() % load.huge_one_in == 0;
      const bool is_odd_one = load.first_thread_bytes != 0 && &thread == &threads_.front();
      const double bytes = is_huge ? load.huge_bytes : load.scope_bytes * uniform(0.5, 1.5);
      allocate(thread.account, is_odd_one ? load.first_thread_bytes : bytes);
      ledger_.settle(thread.account);
      if (load.are_threads_new) thread.account = {};
      after(is_odd_one ? Seconds(1) : think_time() * uniform(0.5, 1.5),
            [this, &thread] { arrive(thread); });
    });
  }

  bool take_room(double bytes) {
    if (load.kinds == 0) return bytes <= free_bytes();
    double& holes = holes_of_kinds_[random_() % load.kinds];
    const double more = std::ceil((bytes - holes) / detail::kRegionBytes) * detail::kRegionBytes;
    if (more > free_bytes() - hole_bytes()) return false;
    holes += more - bytes;
    return true;
  }

  void allocate(detail::Account& account, double bytes) {
    if (!take_room(bytes)) {
      ++figures_.failures;
      ledger_.charge_failure(account, whole(bytes), {});
      return request_sweep();
    }
    load.live += bytes * load.kept_share;
    garbage_ += bytes * (1 - load.kept_share);
    if (young_due_ && !load.has_only_holes) young_ += bytes;
    allocated_ += whole(bytes);
    figures_.peak_bytes = std::max(figures_.peak_bytes, used_bytes());
    figures_.peak_external_bytes = std::max(figures_.peak_external_bytes, external_bytes());
    if (ledger_.charge(account, whole(bytes), {})) request_sweep();
    if (allocated_ >= decisions.trigger_bytes) begin_cycle(decisions.trigger_cause);
    if (external_added() >= decisions.external_trigger_bytes) {
      begin_cycle(detail::CycleCause::external);
    }
    if (young_due_ && allocated_ >= *young_due_ && !is_in_young_cycle_ && now_ >= next_pause_)
      run_young_cycle();
    if (load.commit_time != Seconds::zero()) commit_if_low();
  }

  [[nodiscard]] double external_bytes() const {
    return (garbage_ + condemned_ + dying_) * load.external_per_byte;
  }
  [[nodiscard]] std::size_t external_added() const {
    return whole(static_cast<double>(allocated_) * load.external_per_byte);
  }
  [[nodiscard]] bool is_external_over_limit() const {
    return whole(external_bytes()) > decisions.external_limit_bytes;
  }

  // The collector.

  // As after(), for work that cannot end while the pager has the core.
  void after_work(Seconds time, const std::function<void()>& action) {
    after(time,
          [this, action] { now_ < commit_ends_ ? after(commit_ends_ - now_, action) : action(); });
  }

  void request_sweep() { begin_cycle(detail::CycleCause::shortage); }

  void begin_cycle(detail::CycleCause cause) {
    if (is_in_young_cycle_ || std::exchange(is_collecting_, true)) return;
    pacer_.observe(sample());
    pacer_.begin_cycle(cause);
    publish();
    ++starts_;
    ++figures_.cycles;
    ++figures_.cycle_causes[static_cast<std::size_t>(cause)];
    const Seconds backlog_time(dying_ == 0 ? 0 : dying_ / load.destructor_rate);
    after(std::min<Seconds>(decisions.time_for_destructors, backlog_time), [this] { trace(); });
    young_due_ = nursery_.has_paid() ? young_due_ : std::nullopt;
  }

  void trace() {
    observe();
    is_active_ = false;
    young_ = 0;
    condemned_ = std::exchange(garbage_, 0);
    // As GenerationalPlan does. A nested cycle puts off the end of the marking.
    schedule_young_cycle(young_due_.has_value(), 0, allocated_);
    const Seconds time = (load.cycle_time * uniform(0.9, 1.1)) +
                         (load.time_to_order_byte * condemned_ * load.destructor_share);
    marking_began_ = now_;
    marking_ends_ = now_ + duration(time * kMarkingShare);
    mark([this, time, live = load.live, destroyed = destroyed_] {
      after_work(time * (1 - kMarkingShare), [this, live, destroyed] { sweep(live, destroyed); });
    });
  }

  void mark(const std::function<void()>& then) {
    if (now_ < marking_ends_) return after(marking_ends_ - now_, [this, then] { mark(then); });
    young_due_.reset();
    then();
  }

  void sweep(double live, double destroyed) {
    if (load.is_collector_stuck) {
      return after(Seconds(0.01), [this, live, destroyed] { sweep(live, destroyed); });
    }
    if (load.do_destructors_free) destroyed_ -= destroyed;
    waste_ += condemned_ * load.waste_share;
    dying_ += std::exchange(condemned_, 0) * load.destructor_share;
    evacuated_ = 0;
    holes_of_kinds_.clear();
    const double budget = std::max(
        (free_bytes() - static_cast<double>(ledger_.kept_bytes() + ledger_.promised_bytes())) / 2,
        256e3);
    const double copied = std::min(waste_, budget);
    waste_ -= copied;
    evacuated_ = 2 * copied;
    pacer_.observe(sample());
    tolerated_waste = pacer_.tolerate_waste(whole(live));
    pacer_.note_sweep(whole(live));
    publish();
    ledger_.restart_pace();
    ++sweeps_;
    serve();
    after(load.move_time, [this, live] { end_cycle(live); });
  }

  void end_cycle(double live) {
    pacer_.observe(sample());
    pacer_.end_cycle({.cpu_time = load.cycle_time,
                      .marking_time = marking_ends_ - marking_began_,
                      .live_bytes = whole(live),
                      .evacuated_bytes = whole(evacuated_),
                      .lacked_room_for_copies = waste_ != 0});
    if (load.young_death_share != 0) {
      const std::size_t bytes = allocated_ - std::exchange(allocated_at_sweep_, allocated_);
      const std::size_t fixed = whole(static_cast<double>(bytes) * load.destructor_share);
      schedule_young_cycle(!detail::NurseryPacer::are_objects_born_old(bytes, fixed) &&
                               nursery_.should_open(pacer_.budget_beside_nursery()),
                           0, allocated_);
    }
    publish();
    is_collecting_ = false;
    serve();
    if (decisions.due != detail::CycleCause::none) begin_cycle(decisions.due);
  }

  void run_young_cycle() {
    is_in_young_cycle_ = true;
    ++figures_.young_cycles;
    const double bytes = std::exchange(young_, 0);
    const double freed = bytes * load.young_death_share;
    // A survivor costs what a live object costs a full cycle, and as much again for its slot.
    const Seconds time =
        load.cycle_time * (load.young_time_share + (2 * (bytes - freed) / load.live));
    if (is_collecting_) {
      marking_ends_ += duration(time);
      next_pause_ = now_ + duration(2 * time);  // as in Marker::drain()
    }
    after_work(time, [this, time, bytes, freed, began_at = allocated_] {
      garbage_ -= freed;
      is_in_young_cycle_ = false;
      pacer_.observe(sample());
      const bool pays = nursery_.observe(
          {time, time, whole(bytes), whole(bytes - freed), whole(freed), !load.has_only_holes});
      schedule_young_cycle(pays, freed, began_at);
      observe();
    });
  }

  void schedule_young_cycle(bool is_open, double freed, std::size_t began_at) {
    std::optional<detail::Pacer::Nursery> nursery;
    young_due_.reset();
    if (is_open) {
      nursery = nursery_.plan(pacer_, began_at);
      young_due_ = nursery->trigger_bytes;
    }
    pacer_.note_nursery(nursery, whole(freed));
  }

  // The pager and the finalizer.

  static constexpr Seconds kServeTime{0.001};

  void tick() {
    observe();
    after(Seconds(0.05), [this] { tick(); });
  }

  // A thread that outruns the pager commits for itself.
  void commit_if_low() {
    committed_bytes = std::max(committed_bytes, used_bytes());
    const double ready = committed_bytes - used_bytes();
    if (now_ <= commit_ends_ || 2 * whole(ready) >= decisions.ready_floor) return;
    observe();
    if (decisions.pager_stands_back || decisions.ready_floor == 0) {
      ++idle_pager_wakes;
      return;
    }
    committed_bytes += detail::arch::kHugePageBytes;
    commit_ends_ = now_ + duration(load.commit_time);
    if (now_ < marking_ends_) marking_ends_ += duration(load.commit_time);
  }

  void observe() {
    const Seconds interval = now_ - std::exchange(destroyed_at_, now_);
    const double bytes = std::min(dying_, load.destructor_rate * interval.count());
    dying_ -= bytes;
    destroyed_ += bytes;
    destructors_run_ += bytes / kObjectBytes;
    pacer_.observe(sample());
    publish();
    if (decisions.due != detail::CycleCause::none) begin_cycle(decisions.due);
  }

  void serve_again() {
    observe();
    serve();
    is_serving_ = !line_.is_empty();
    if (is_serving_) after(kServeTime, [this] { serve_again(); });
  }

  void serve() {
    const detail::WaitingLine::Verdicts verdicts = line_.serve(evidence());
    for (detail::Waiter* waiter = verdicts.released; waiter != nullptr; waiter = waiter->next) {
      end_wait(*reinterpret_cast<Thread*>(&waiter->account));  // its first member
    }
    if (verdicts.wants_cycle) request_sweep();
  }

  detail::Pacer::Sample sample() {
    if (!load.is_collector_stuck) ++progress_;
    return {.now = now_,
            .capacity_bytes = whole(load.capacity),
            .used_bytes = whole(used_bytes()),
            .committed_bytes = whole(std::max(committed_bytes, used_bytes())),
            .allocated_bytes = allocated_,
            .largest_scope_bytes = ledger_.take_largest_scope(),
            .external_bytes = whole(external_bytes()),
            .external_added_bytes = external_added(),
            .dying_bytes = whole(dying_),
            .destructors_due = whole(destructors_run_) + whole(dying_ / kObjectBytes),
            .destructors_run = whole(destructors_run_),
            .collector_progress = progress_,
            .is_active = is_active_,
            .would_commit_delay_collector =
                load.commit_time != Seconds::zero() && !load.is_collector_stuck};
  }

  [[nodiscard]] detail::WaitingLine::Evidence evidence() const {
    return {.now = now_,
            .starts = starts_,
            .sweeps = sweeps_,
            .destructors_due = whole(destructors_run_) + whole(dying_ / kObjectBytes),
            .destructors_run = whole(destructors_run_),
            .is_collector_stalled = decisions.is_collector_stalled,
            .is_external_over_limit = is_external_over_limit()};
  }

  void publish() {
    decisions = pacer_.decide();
    ledger_.set_terms(decisions.terms);
  }

  static inline Time now_;  // try_admit() takes a plain function for its clock
  std::mt19937 random_;
  std::priority_queue<Event> events_;
  std::deque<Thread> threads_;
  Figures figures_;

  std::size_t allocated_ = 0;
  std::size_t allocated_at_sweep_ = 0;
  double garbage_ = 0;
  double young_ = 0;      // of that, what is in the nursery
  double condemned_ = 0;  // the garbage that the running cycle will find
  double waste_ = 0;
  double evacuated_ = 0;  // regions that the next cycle frees
  double dying_ = 0;
  double destroyed_ = 0;  // the next cycle frees it
  double destructors_run_ = 0;
  std::map<std::size_t, double> holes_of_kinds_;
  Time destroyed_at_ = now_;
  detail::arch::Duration progress_{};
  std::uint32_t starts_ = 0;
  std::uint32_t sweeps_ = 0;
  std::optional<std::size_t> young_due_;
  Time marking_began_;
  Time marking_ends_;
  Time commit_ends_;
  Time next_pause_;
  bool is_collecting_ = false;  // in a full cycle
  bool is_in_young_cycle_ = false;
  bool is_serving_ = false;
  bool is_active_ = false;

  detail::Ledger ledger_{[this] { return whole(free_bytes() - hole_bytes()); },
                         [this] { return whole(hole_bytes()); }};
  detail::WaitingLine line_{ledger_, detail::kUsualPatience};
  detail::Pacer pacer_;
  detail::NurseryPacer nursery_;
};

}  // namespace tandem::test
