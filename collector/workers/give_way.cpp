#include "collector/workers/give_way.h"

#include <thread>
#include <utility>

#include "arch/linux/thread.h"
#include "collector/workers/placement.h"
#include "collector/workers/quanta.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {
namespace {

// Reads two CPU clocks, at a system call each.
Quanta::Usage usage_since_last_look() {
  static constinit thread_local struct {
    arch::Duration own{};
    arch::Duration rival{};
    std::optional<clockid_t> rival_clock;
  } last;
  const arch::Duration own = arch::thread_cpu_time();
  Quanta::Usage usage{.own = own - std::exchange(last.own, own), .rival = std::nullopt};
  const std::optional<clockid_t> clock = clock_of_mutator_on_this_cpu();
  if (clock) {
    const arch::Duration rival = arch::cpu_time(*clock);
    if (clock == last.rival_clock) usage.rival = rival - last.rival;
    last.rival = rival;
  }
  last.rival_clock = clock;
  return usage;
}

}  // namespace

bool give_way() {
  static constinit thread_local Quanta quanta;
  // Destructors and callbacks run in Scopes, where a sleep would hold up grace periods.
  if (!arch::is_own_thread() || this_thread.scope_depth != 0) return false;
  if (!quanta.is_look_due(arch::Clock::now())) return false;
  // The time is read last. Linux often preempts a thread as it reads its own CPU clock, and the
  // rival's turn would then fall into a different look than the time that it took.
  const Quanta::Usage usage = usage_since_last_look();
  const Quanta::Turn turn = quanta.look(arch::Clock::now(), usage);
  if (turn == Quanta::Turn::work) return false;
  if (turn == Quanta::Turn::yield) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_until(quanta.rest_end());
  }
  quanta.resume(arch::Clock::now(), turn);
  return true;
}

}  // namespace tandem::detail
