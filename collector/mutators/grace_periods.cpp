#include "collector/mutators/grace_periods.h"

#include <chrono>

#include "arch/linux/loader.h"
#include "collector/mutators/mutator.h"
#include "collector/mutators/rcu.h"
#include "collector/telemetry/points.h"
#include "collector/telemetry/waits.h"
#include "collector/workers/give_way.h"
#include "collector/workers/placement.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {
namespace {

// A busy thread answers within this time, which is about what a sleep or a fence would cost.
constexpr std::chrono::microseconds kLongestSpin{2};

}  // namespace

constinit GracePeriods grace_periods;
constinit std::atomic<std::uint32_t> renewal_requests{0};

void GracePeriods::wait(Readers readers) {
  TimedWait timed(Wait::grace_period);
  // Relaxed: other threads use it only for reports and as a hint.
  waiting_since_.store(arch::Clock::now(), std::memory_order_relaxed);
  note_publication();
  const std::uint64_t asked = advance_sequence();
  // Relaxed: a request that is seen late only costs time. It stands for the whole wait because
  // liburcu may wait for a thread twice, once for each half of its grace period.
  renewal_requests.fetch_add(1, std::memory_order_relaxed);
  set_span(&timed.span());
  const bool wants_liburcu = readers == Readers::also_the_hosts && attached_thread_count() < kCrowd;
  if (wants_liburcu || !await_answers(asked)) {
    note_only_holder();
    rcu::synchronize();
  }
  last_asked_ = asked;
  set_span(nullptr);
  sanitizer::acquire(&sequence_);
  note_publication();
  renewal_requests.fetch_sub(1, std::memory_order_relaxed);
  waiting_since_.store(arch::Time::max(), std::memory_order_relaxed);
  avoid_mutator_cpus();  // the running threads have just shown where they are
}

// A stamp that looks closed may have been opened by a store that is not visible yet. After one
// fence on all threads, each has either shown that store or will find the new sequence.
bool GracePeriods::await_answers(std::uint64_t asked) {
  bool has_fenced = false;
  bool is_refused = false;
  all_mutators().for_each([&](const Mutator& mutator) {
    give_way_after(1);
    const ScopeStamp& stamp = mutator.scope_stamp;
    if (stamp.answer() < last_asked_) return;
    while (stamp.answer() < asked && !is_refused) {
      const bool is_open = stamp.is_open();
      if (!is_open && has_fenced) return;
      const arch::Duration waited = arch::Clock::now() - waiting_since();
      if (waited < kLongestSpin) {
        arch::spin_hint();
      } else if (is_open) {
        sleep_on(mutator, asked, sleep_limit(waited));
      } else {
        reach(Point::fencing_threads);
        has_fenced = rcu::fence_all_threads();
        is_refused = !has_fenced;
      }
    }
  });
  return !is_refused;
}

void GracePeriods::sleep_on(const Mutator& mutator, std::uint64_t asked, arch::Duration limit) {
  mutator.scope_stamp.set_awaited(true);
  note_holder(mutator, asked);
  if (mutator.scope_stamp.is_open_since_before(asked)) bell_.wait(limit);
  mutator.scope_stamp.set_awaited(false);
}

void GracePeriods::set_span(TracedSpan* span) {
  const std::lock_guard lock(span_mutex_);
  span_ = span;
}

void GracePeriods::note_holder(const Mutator& mutator, std::uint64_t sequence) {
  const std::lock_guard lock(span_mutex_);
  const char* file = pointer_at<const char>(mutator.scope_file.get());
  const std::size_t line = mutator.scope_line.get();
  // The place may be a later Scope's, if this one has ended meanwhile.
  if (span_ == nullptr || !mutator.scope_stamp.is_open_since_before(sequence)) return;
  span_->describe(file, line, static_cast<arch::ThreadId>(mutator.thread_id.get()));
}

// liburcu does not say whom it has waited for. Of several Scopes, only the pager can see which
// lasts.
void GracePeriods::note_only_holder() {
  const Mutator* holder = nullptr;
  std::size_t count = 0;
  all_mutators().for_each([&](const Mutator& mutator) {
    if (mutator.scope_stamp.get() == 0) return;
    holder = &mutator;
    ++count;
  });
  if (count == 1) note_holder(*holder, UINT64_MAX);
}

void GracePeriods::note_holder() {
  const std::uint64_t now = sequence();
  const Mutator* oldest = nullptr;
  std::uint64_t oldest_opened = now;
  all_mutators().for_each([&](const Mutator& mutator) {
    const std::uint64_t opened = mutator.scope_stamp.get();
    if (opened == 0 || opened >= oldest_opened) return;
    oldest = &mutator;
    oldest_opened = opened;
  });
  if (oldest != nullptr) note_holder(*oldest, now);
}

std::vector<GracePeriods::Straggler> GracePeriods::stragglers(std::uint64_t from,
                                                              std::uint64_t until) const {
  std::vector<Straggler> found;
  all_mutators().for_each([&](const Mutator& mutator) {
    const std::uint64_t opened = mutator.scope_stamp.get();
    if (opened == 0 || opened < from || opened >= until) return;
    const auto id = static_cast<arch::ThreadId>(mutator.thread_id.get());
    std::string thread = "thread \"" + arch::thread_name(id) + "\" (id " + std::to_string(id) + ")";
    // The file's name may be in a plug-in, which can go as soon as the Scope has ended.
    arch::while_libraries_stay([&] {
      const char* file = pointer_at<const char>(mutator.scope_file.get());
      const std::size_t line = mutator.scope_line.get();
      if (mutator.scope_stamp.get() != opened) return;
      found.push_back(
          {std::move(thread), file == nullptr ? "" : file + (":" + std::to_string(line))});
    });
  });
  return found;
}

}  // namespace tandem::detail
