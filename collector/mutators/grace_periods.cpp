#include "collector/mutators/grace_periods.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "arch/linux/loader.h"
#include "collector/mutators/mutator.h"
#include "collector/mutators/rcu.h"
#include "collector/telemetry/waits.h"
#include "collector/workers/placement.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {
namespace {

constexpr std::chrono::microseconds kShortestNap{20};
constexpr std::chrono::milliseconds kLongestNap{10};

}  // namespace

constinit GracePeriods grace_periods;
constinit std::atomic<std::uint32_t> renewal_requests{0};

void GracePeriods::wait() {
  TimedWait timed(Wait::grace_period);
  // All relaxed: a request that is seen late only costs time. It stands for the whole wait because
  // liburcu may wait for a thread twice, once for each half of its grace period.
  waiting_since_.store(arch::Clock::now(), std::memory_order_relaxed);
  sequence_.add();
  renewal_requests.fetch_add(1, std::memory_order_relaxed);
  note_publication();
  set_span(&timed.span());
  if (attached_thread_count() < kCrowd || !watch_stamps()) {
    note_only_holder();
    rcu::synchronize();
  }
  set_span(nullptr);
  sanitizer::acquire(&sequence_);
  note_publication();
  renewal_requests.fetch_sub(1, std::memory_order_relaxed);
  sequence_.add();
  waiting_since_.store(arch::Time::max(), std::memory_order_relaxed);
  avoid_mutator_cpus();  // the running threads have just shown where they are
}

// After the first fence, an open Scope has either shown its stamp or will see all that came before.
// One that has read the new sequence began after the fence, so it need not be waited for. The
// second fence completes the accesses of the Scopes that were seen to end.
bool GracePeriods::watch_stamps() {
  if (!rcu::fence_all_threads()) return false;
  const std::uint64_t sequence = advance_sequence();
  all_mutators().for_each([&](const Mutator& mutator) {
    while (mutator.scope_sequence.is_open_since_before(sequence)) {
      note_holder(mutator, sequence);
      // Nobody wakes it, so it oversleeps by up to an eighth of the wait.
      std::this_thread::sleep_for(std::clamp<arch::Duration>(
          (arch::Clock::now() - waiting_since()) / 8, kShortestNap, kLongestNap));
    }
  });
  return rcu::fence_all_threads();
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
  if (span_ == nullptr || !mutator.scope_sequence.is_open_since_before(sequence)) return;
  span_->describe(file, line, static_cast<arch::ThreadId>(mutator.thread_id.get()));
}

// liburcu does not say whom it has waited for. Of several Scopes, only the pager can see which
// lasts.
void GracePeriods::note_only_holder() {
  const Mutator* holder = nullptr;
  std::size_t count = 0;
  all_mutators().for_each([&](const Mutator& mutator) {
    if (mutator.scope_sequence.get() == 0) return;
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
    const std::uint64_t opened = mutator.scope_sequence.get();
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
    const std::uint64_t opened = mutator.scope_sequence.get();
    if (opened == 0 || opened < from || opened >= until) return;
    const auto id = static_cast<arch::ThreadId>(mutator.thread_id.get());
    std::string thread = "thread \"" + arch::thread_name(id) + "\" (id " + std::to_string(id) + ")";
    // The file's name may be in a plug-in, which can go as soon as the Scope has ended.
    arch::while_libraries_stay([&] {
      const char* file = pointer_at<const char>(mutator.scope_file.get());
      const std::size_t line = mutator.scope_line.get();
      if (mutator.scope_sequence.get() != opened) return;
      found.push_back(
          {std::move(thread), file == nullptr ? "" : file + (":" + std::to_string(line))});
    });
  });
  return found;
}

}  // namespace tandem::detail
