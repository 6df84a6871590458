#pragma once

// A grace period is the collector's only way to synchronise with mutators: it waits for the open
// Scopes to end, and stops no thread. This also finds the Scopes that keep it waiting.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "arch/linux/clock.h"
#include "arch/linux/sanitizers.h"
#include "collector/support/counter.h"

namespace tandem::detail {

class TracedSpan;
struct Mutator;

class GracePeriods {
 public:
  // liburcu follows a list through every thread's own memory, asleep or not, at two cache misses
  // and 0.3 us a thread. From this many threads on, a grace period reads their stamps instead.
  static constexpr std::size_t kCrowd = 256;

  // Returns when every Scope that was open at the call has ended. One thread calls it at a time.
  void wait();

  // For TSan, which cannot see liburcu's barriers. A Scope calls these just inside its read
  // section.
  void note_scope_entry() const { sanitizer::acquire(&waiting_since_); }
  void note_scope_exit() const { sanitizer::release(&sequence_); }

  // The same, for what the calling thread has done before Scopes that open from now on.
  void note_publication() const { sanitizer::release(&waiting_since_); }

  // What a Scope notes at its entry, in place of the time. It is never 0, and it grows at the start
  // and the end of each grace period, and at each call of advance_sequence().
  [[nodiscard]] std::uint64_t sequence() const { return sequence_.get() + 1; }
  std::uint64_t advance_sequence() { return sequence_.add() + 1; }

  // When the present grace period began; Time::max() if there is none.
  [[nodiscard]] arch::Time waiting_since() const {
    return waiting_since_.load(std::memory_order_relaxed);
  }

  struct Straggler {
    std::string thread;
    std::string place;  // where it opened its Scope; empty if Tandem did, as for a destructor
  };

  // Each thread whose Scope opened while sequence() was at least `from` and below `until`.
  [[nodiscard]] std::vector<Straggler> stragglers(std::uint64_t from, std::uint64_t until) const;

  // For the pager: tells the flight recorder of a Scope that the present grace period awaits.
  void note_holder();

 private:
  void set_span(TracedSpan* span);
  void note_holder(const Mutator& mutator, std::uint64_t sequence);
  void note_only_holder();

  // Returns false if membarrier is refused.
  bool watch_stamps();

  // Relaxed: reports need no order, and watch_stamps() has its fences.
  Counter sequence_;
  std::atomic<arch::Time> waiting_since_{arch::Time::max()};

  std::mutex span_mutex_;       // no mutator takes it
  TracedSpan* span_ = nullptr;  // the present grace period's
};

extern constinit GracePeriods grace_periods;

}  // namespace tandem::detail
