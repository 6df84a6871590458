#pragma once

// The threads that wait for memory, and the rules by which their waits end. A wait ends when the
// request fits, or on evidence that waiting cannot help. Like the Pacer this has no thread, lock or
// clock: AdmissionControl gives it those.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "arch/linux/clock.h"
#include "collector/pacing/ledger.h"
#include "collector/telemetry/causes.h"

namespace tandem::detail {

// The kernel cannot time a shorter sleep. Such a debt stays on the shared clock, and adds up.
inline constexpr std::chrono::microseconds kShortestSleep{20};

// One request, on its thread's stack. It may join the line several times.
struct Waiter {
  Waiter(Account& own, const Ledger::Request& wanted, WaitCause why)
      : account(own), request(wanted), cause(why) {}

  Account& account;
  Ledger::Request request;
  WaitCause cause;
  arch::Time turn;                          // of the pace
  arch::Time deadline = arch::Time::max();  // when it will leave, whatever the verdict
  bool needs_cycle = false;    // it fitted by the ledger's figures, and failed all the same
  bool owes_external = false;  // it has added to the bytes outside the heap
  bool has_slept_in_scope = false;

  // The line's.
  std::optional<WaitEnd> end;
  std::uint32_t last_cycle = 0;  // only later ones can show what is to be had
  std::uint32_t cycles = 0;      // that have counted
  std::uint32_t vain_cycles = 0;
  std::size_t most_free_bytes = 0;
  arch::Time gained_at;             // when that last grew
  std::size_t destructors_due = 0;  // at the last cycle that counted
  Waiter* previous = nullptr;
  Waiter* next = nullptr;

  std::atomic<std::uint32_t> is_woken{0};
};

class WaitingLine {
 public:
  struct Evidence {
    arch::Time now;
    std::uint32_t starts = 0;  // of full cycles
    std::uint32_t sweeps = 0;
    std::size_t destructors_due = 0;  // since the Heap began, as is the next
    std::size_t destructors_run = 0;
    bool is_collector_stalled = false;
    bool is_external_over_limit = false;
  };

  struct Verdicts {
    Waiter* released = nullptr;  // linked by `next`
    bool wants_cycle = false;
    bool wants_compaction = false;
    bool wants_soft_memory = false;
  };

  WaitingLine(Ledger& ledger, arch::Duration patience) : ledger_(ledger), patience_(patience) {}

  // At the entry of a Scope, and alone of these with no lock. Returns false, and fills in `waiter`,
  // if the thread must join the line. Mostly it has no need to call `clock`.
  bool try_admit(Account& account, bool owes_external, arch::Time (*clock)(),
                 std::optional<Waiter>& waiter) const;

  [[nodiscard]] bool is_empty() const { return first_ == nullptr; }
  [[nodiscard]] arch::Time first_deadline() const;

  void join(Waiter& waiter, const Evidence& evidence);
  void leave(Waiter& waiter, WaitEnd end);

  // Ends one thread's wait, if it may end.
  bool try_release(Waiter& waiter, const Evidence& evidence);

  // The same for all, in order. After each sweep, and every millisecond or so.
  Verdicts serve(const Evidence& evidence);

  // As often. `sleepers` identifies the Scopes that hold up the collector, if all of them are
  // asleep on locks, and is 0 otherwise. Returns the thread that is let through, if any.
  Waiter* let_one_through(std::uint64_t sleepers, arch::Time now);

  Waiter* release_all(WaitEnd end);

 private:
  bool try_promise(Account& account, const Ledger::Request& request, std::uint32_t cycles) const;
  [[nodiscard]] std::optional<WaitEnd> judge(Waiter& waiter, const Evidence& evidence);
  [[nodiscard]] Waiter* choose_for_early_pass(bool must_fit) const;
  void count_cycle(Waiter& waiter, const Evidence& evidence) const;

  Ledger& ledger_;
  const arch::Duration patience_;
  Waiter* first_ = nullptr;
  Waiter* last_ = nullptr;
  std::size_t length_ = 0;
  std::uint32_t sweeps_ = 0;  // at the last serve()

  std::uint64_t sleepers_ = 0;
  std::size_t passes_ = 0;  // since those last changed
  arch::Time next_pass_;
  std::optional<arch::Time> held_up_since_;  // by any sleepers, with no sweep between
};

}  // namespace tandem::detail
