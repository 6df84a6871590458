#pragma once

// A grace period is the collector's only way to synchronise with mutators: it waits for the open
// Scopes to end, and stops no thread. This also finds the Scopes that keep it waiting.
//
// It advances a sequence, and a thread that finds a new sequence as it enters a Scope copies that
// to its stamp. This answer shows that the thread's earlier Scopes have ended. So a busy thread is
// never interrupted. Nor is any on behalf of one that has not answered the last grace period, since
// that one cannot enter without answering. Only for a thread that has just gone idle does it take
// a membarrier call to tell that no Scope has opened unseen.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "arch/cpu.h"
#include "arch/linux/clock.h"
#include "arch/linux/sanitizers.h"
#include "collector/mutators/scope_stamp.h"
#include "collector/support/doorbell.h"

namespace tandem::detail {

class TracedSpan;
struct Mutator;

// A host that uses liburcu itself may count on Tandem to wait for its read sections too. That takes
// one of liburcu's grace periods, which interrupts every running thread several times.
enum class Readers : std::uint8_t { scopes, also_the_hosts };

class GracePeriods {
 public:
  // liburcu follows a list through every thread's own memory, asleep or not, at two cache misses
  // and 0.3 us a thread. From this many threads on, only Scopes are waited for.
  static constexpr std::size_t kCrowd = 256;

  // Returns when every Scope that was open at the call has ended. One thread calls it at a time.
  // Where membarrier is refused, it may wait for the host's read sections unasked.
  void wait(Readers readers = Readers::scopes);

  // For a thread that has opened its stamp. Returns the answer, which was still the sequence after
  // it had become visible. ScopeStamp::set_answer() has the reason for the order.
  std::uint64_t answer(ScopeStamp& stamp) const {
    for (;;) {
      const std::uint64_t sequence = sequence_.load(std::memory_order_seq_cst);
      if (sequence == stamp.answer()) return sequence;
      stamp.set_answer(sequence);
    }
  }

  // A thread rings it if it finds its stamp awaited after closing it.
  Doorbell& bell() { return bell_; }

  // A Scope can end just too soon to see that it is awaited, and an answer rings no bell. So the
  // collector looks again after this long, which is the most that such a miss can cost.
  static constexpr arch::Duration sleep_limit(arch::Duration waited) {
    return std::clamp<arch::Duration>(waited, std::chrono::milliseconds(1),
                                      std::chrono::milliseconds(10));
  }

  // For TSan, which cannot see membarrier, nor into a library that was built without it. A Scope
  // calls these just inside its read section.
  void note_scope_entry() const { sanitizer::acquire(&waiting_since_); }
  void note_scope_exit() const { sanitizer::release(&sequence_); }

  // The same, for what the calling thread has done before Scopes that open from now on.
  void note_publication() const { sanitizer::release(&waiting_since_); }

  // It is never 0, and it grows with each grace period, each change of phase and each other call of
  // advance_sequence(). Relaxed: a thread that finds it changed goes on to answer().
  [[nodiscard]] std::uint64_t sequence() const { return sequence_.load(std::memory_order_relaxed); }
  // What the caller has done is published to the Scopes that answer with the new sequence.
  std::uint64_t advance_sequence() { return sequence_.fetch_add(1, std::memory_order_seq_cst) + 1; }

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
  bool await_answers(std::uint64_t asked);
  void sleep_on(const Mutator& mutator, std::uint64_t asked, arch::Duration limit);

  std::atomic<std::uint64_t> sequence_{1};
  std::uint64_t last_asked_ = 1;  // the sequence of the last grace period
  std::atomic<arch::Time> waiting_since_{arch::Time::max()};

  // Not in the cache line of the sequence, which every Scope reads.
  alignas(arch::kCacheLineBytes) Doorbell bell_;
  std::mutex span_mutex_;       // no mutator takes it
  TracedSpan* span_ = nullptr;  // the present grace period's
};

extern constinit GracePeriods grace_periods;

}  // namespace tandem::detail
