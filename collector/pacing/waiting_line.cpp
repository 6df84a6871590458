#include "collector/pacing/waiting_line.h"

#include <algorithm>
#include <utility>

#include "collector/pacing/cycle_signals.h"
#include "tandem/abi/layout.h"

namespace tandem::detail {
namespace {

// Soft references go after the first cycle in vain, and two more may free and compact their memory.
constexpr std::uint32_t kMostVainCycles = 3;
// Threads that never wait may take what each cycle frees.
constexpr std::uint32_t kMostCycles = 100;

// Between sweeps little changes, and a line of thousands is not worth going through.
constexpr std::size_t kMostRefusals = 16;

constexpr arch::Duration kTimeBetweenPasses = std::chrono::microseconds(500);
// A thread that has slept in a Scope would probably go to sleep on that lock again, and hold up the
// next grace period. It is let through only after the others have had this many tries each.
constexpr std::size_t kRoundsAtOnePace = 16;
// A round of passes may take this fraction of what is free.
constexpr std::size_t kPassesInFreeMemory = 16;

bool needs_more_than_room(const Waiter& waiter, const WaitingLine::Evidence& evidence) {
  return waiter.needs_cycle || (waiter.owes_external && evidence.is_external_over_limit);
}

}  // namespace

// The ledger cuts a forecast down to the room. But the program may have dropped much since that was
// measured, so only a thread that has sat out a cycle settles for less than it expects.
bool WaitingLine::try_promise(Account& account, const Ledger::Request& request,
                              std::uint32_t cycles) const {
  return (cycles != 0 || ledger_.free_bytes(request.sources) >= request.bytes) &&
         ledger_.try_promise(account, request);
}

bool WaitingLine::try_admit(Account& account, bool owes_external, arch::Time (*clock)(),
                            std::optional<Waiter>& waiter) const {
  if (account.promised_bytes != 0 || account.pass_bytes != 0) return true;
  const Ledger::Request request = ledger_.forecast(account);
  std::optional<WaitCause> cause;
  arch::Time turn;
  if (account.unpaid_bytes != 0) {
    const arch::Time now = clock();
    turn = ledger_.take_turn(account, now);
    if (turn - now >= kShortestSleep) cause = WaitCause::pace;
  }
  if (owes_external) cause = WaitCause::external;
  if (std::exchange(account.has_failed, false)) cause = WaitCause::failure;
  if (!cause && (request.bytes == 0 || try_promise(account, request, 0))) return true;

  waiter.emplace(account, request, cause.value_or(WaitCause::memory));
  waiter->turn = turn;
  waiter->needs_cycle = cause == WaitCause::failure;
  waiter->owes_external = owes_external;
  if (cause == WaitCause::pace &&
      ledger_.needed_for(request) > ledger_.free_bytes(request.sources)) {
    waiter->cause = WaitCause::memory;
  }
  return false;
}

// All waits that have a bound have the same one, so the first such wait ends first.
arch::Time WaitingLine::first_deadline() const {
  const Waiter* waiter = first_;
  while (waiter != nullptr && waiter->deadline == arch::Time::max()) waiter = waiter->next;
  return waiter != nullptr ? waiter->deadline : arch::Time::max();
}

void WaitingLine::join(Waiter& waiter, const Evidence& evidence) {
  waiter.end.reset();
  // Only a cycle that starts from now is sure to see what the program has dropped.
  waiter.last_cycle = evidence.starts;
  waiter.next = nullptr;
  waiter.previous = std::exchange(last_, &waiter);
  (waiter.previous != nullptr ? waiter.previous->next : first_) = &waiter;
  ++length_;
}

void WaitingLine::leave(Waiter& waiter, WaitEnd end) {
  (waiter.previous != nullptr ? waiter.previous->next : first_) = waiter.next;
  (waiter.next != nullptr ? waiter.next->previous : last_) = waiter.previous;
  waiter.next = nullptr;
  waiter.end = end;
  if (--length_ == 0) ledger_.hold_back(0);
  // The thread has all that there is to be had, so it should not wait for more again.
  if (end == WaitEnd::fits || end == WaitEnd::full) {
    waiter.account.expected_bytes =
        std::min(waiter.account.expected_bytes, waiter.account.promised_bytes);
  }
}

std::optional<WaitEnd> WaitingLine::judge(Waiter& waiter, const Evidence& evidence) {
  if (waiter.vain_cycles >= kMostVainCycles || waiter.cycles >= kMostCycles) return WaitEnd::full;
  if (evidence.is_collector_stalled) return WaitEnd::stall;
  const bool must_wait = needs_more_than_room(waiter, evidence) ||
                         (evidence.now < waiter.turn && ledger_.is_low(waiter.request.sources));
  if (must_wait || !try_promise(waiter.account, waiter.request, waiter.cycles)) return std::nullopt;
  return WaitEnd::fits;
}

bool WaitingLine::try_release(Waiter& waiter, const Evidence& evidence) {
  const std::optional<WaitEnd> end = judge(waiter, evidence);
  if (end) leave(waiter, *end);
  return end.has_value();
}

// A cycle is in vain if it leaves no more free than an earlier one did. It does not count while
// destructors that could free more are due. Nor does it while there is room, and the thread awaits
// only its turn or the end of others' promises. Both have a limit in time, since this very thread
// may be in the way.
void WaitingLine::count_cycle(Waiter& waiter, const Evidence& evidence) const {
  const std::size_t free = ledger_.free_bytes(waiter.request.sources);
  const bool has_gained = waiter.cycles == 0 || free > waiter.most_free_bytes;
  if (has_gained) {
    waiter.most_free_bytes = free;
    waiter.gained_at = evidence.now;
    waiter.vain_cycles = 0;
  }
  const bool has_room = waiter.cycles != 0 && !needs_more_than_room(waiter, evidence) &&
                        ledger_.needed_for(waiter.request) <= free;
  const bool awaits_destructors = evidence.destructors_run < waiter.destructors_due;
  if ((has_room || awaits_destructors) && evidence.now - waiter.gained_at < patience_) return;
  ++waiter.cycles;
  if (!has_gained) ++waiter.vain_cycles;
  waiter.destructors_due = evidence.destructors_due;
}

// Small requests may overtake a large one until it has sat out a cycle. From then on the ledger
// holds memory back for it, unless it could never fit.
WaitingLine::Verdicts WaitingLine::serve(const Evidence& evidence) {
  Verdicts verdicts;
  Waiter** last_released = &verdicts.released;
  bool is_first = true;  // nobody ahead has had, or is waiting for, what the cycle freed
  bool is_holding_back = false;
  const bool has_swept = std::exchange(sweeps_, evidence.sweeps) != evidence.sweeps;
  if (has_swept) held_up_since_.reset();
  std::size_t refusals_left = has_swept ? length_ : kMostRefusals;
  ledger_.hold_back(0);
  for (Waiter *waiter = first_, *next = nullptr; waiter != nullptr && refusals_left != 0;
       waiter = next) {
    next = waiter->next;
    const bool has_failed = waiter->needs_cycle;
    if (is_later_cycle(evidence.sweeps, waiter->last_cycle)) {
      waiter->last_cycle = evidence.sweeps;
      if (is_first) count_cycle(*waiter, evidence);
      waiter->needs_cycle = false;
    }
    // This comes before the release, since a request may seem to fit in holes that are too small.
    const std::size_t needed = waiter->cycles == 0 ? 0 : ledger_.needed_for(waiter->request);
    const bool lacks_memory = needed > ledger_.free_bytes(waiter->request.sources);
    if (waiter->cycles != 0 && (lacks_memory || has_failed)) {
      verdicts.wants_compaction = true;
      verdicts.wants_soft_memory |= waiter->vain_cycles != 0;
    }
    if (try_release(*waiter, evidence)) {
      *std::exchange(last_released, &waiter->next) = waiter;
      is_first = false;
      continue;
    }
    --refusals_left;
    verdicts.wants_cycle = true;
    // What it lacks may be free, but claimed by one open Scope after another.
    if (!is_holding_back && needed != 0 && needed <= ledger_.room_bytes() &&
        !ledger_.fits_with_floor(waiter->account, waiter->request, needed)) {
      is_holding_back = true;
      ledger_.hold_back(needed);
      is_first = false;
    }
  }
  return verdicts;
}

// Most sleeps soon end by themselves, so none is yet a reason to send a thread into a failure. It
// needs room for its Scope and for one region more, since each kind of object takes whole ones.
Waiter* WaitingLine::choose_for_early_pass(bool must_fit) const {
  Waiter* second_choice = nullptr;
  for (Waiter* waiter = first_; waiter != nullptr; waiter = waiter->next) {
    if (waiter->has_slept_in_scope && second_choice != nullptr) continue;
    const Ledger::Request& request = waiter->request;
    if (must_fit &&
        !ledger_.fits_with_floor(waiter->account, request, request.bytes + kRegionBytes)) {
      continue;
    }
    if (!waiter->has_slept_in_scope) return waiter;
    second_choice = waiter;
  }
  return second_choice;
}

// Nothing shows which thread holds the lock, so each gets its try. A mutex is not fair: the sleeper
// gets it only if it wakes while the holder is running, and so a pass is for more than one Scope.
// The tries get slower as they go on, in case the sleeper is waiting for something else.
Waiter* WaitingLine::let_one_through(std::uint64_t sleepers, arch::Time now) {
  if (std::exchange(sleepers_, sleepers) != sleepers) {
    passes_ = 0;
    next_pass_ = now + kTimeBetweenPasses;
  }
  if (sleepers == 0) held_up_since_.reset();
  if (sleepers == 0 || is_empty() || now < next_pass_) return nullptr;
  const std::size_t rounds = passes_++ / length_;
  next_pass_ = now + (kTimeBetweenPasses * (1 + (rounds / kRoundsAtOnePace)));
  // The holder must get its try well before the collector is taken to have stalled.
  held_up_since_ = held_up_since_.value_or(now);
  const bool must_fit = now - *held_up_since_ < patience_ / 4;
  Waiter* chosen = rounds < kRoundsAtOnePace ? choose_for_early_pass(must_fit) : first_;
  if (chosen == nullptr) return nullptr;
  // It may sleep before it allocates, and the next thread must not count on the same room. Only a
  // Scope's entry needs this: any other request is tried at once, and can wait again.
  if (chosen->request.is_forecast()) ledger_.promise(chosen->account, chosen->request);
  chosen->account.pass_bytes =
      ledger_.free_bytes(chosen->request.sources) / kPassesInFreeMemory / length_;
  leave(*chosen, WaitEnd::lock);
  return chosen;
}

Waiter* WaitingLine::release_all(WaitEnd end) {
  Waiter* released = nullptr;
  while (Waiter* waiter = last_) {
    leave(*waiter, end);
    waiter->next = std::exchange(released, waiter);
  }
  return released;
}

}  // namespace tandem::detail
