#include "collector/workers/give_way.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>
#include <utility>

#include "arch/linux/thread.h"
#include "collector/workers/placement.h"
#include "collector/workers/quanta.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kNoCpu = SIZE_MAX;

// The core of the latest RightOfWay, and how many more times others will sleep for it. Relaxed:
// they are hints. Only one thread at a time can hold the lock on mappings, and it is nearly always
// the pager that asks.
constinit std::atomic<std::size_t> cpu_with_right_of_way{kNoCpu};
constinit std::atomic<int> sleeps_granted{0};

constinit std::array<CoreQuanta, arch::kMaxCpus> quanta_of_cores;
constinit thread_local Quanta quanta;

bool is_in_anothers_way() {
  const std::size_t cpu = cpu_with_right_of_way.load(std::memory_order_relaxed);
  return cpu != kNoCpu && cpu == arch::current_cpu() &&
         sleeps_granted.fetch_sub(1, std::memory_order_relaxed) > 0;
}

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

RightOfWay::RightOfWay() : cpu_(arch::is_own_thread() ? arch::current_cpu() : kNoCpu) {
  if (cpu_ == kNoCpu) return;
  sleeps_granted.store(kMostSleeps, std::memory_order_relaxed);
  cpu_with_right_of_way.store(cpu_, std::memory_order_relaxed);
}

RightOfWay::~RightOfWay() {
  if (cpu_ == kNoCpu) return;
  cpu_with_right_of_way.compare_exchange_strong(cpu_, kNoCpu, std::memory_order_relaxed);
}

bool may_keep_core_for(arch::Duration time) { return quanta.allows_step_of(time); }

bool give_way() {
  // Destructors and callbacks run in Scopes, where a sleep would hold up grace periods.
  if (!arch::is_own_thread() || this_thread.scope_depth != 0) return false;
  if (is_in_anothers_way()) [[unlikely]] {
    // A yield would do nothing while the kernel owes this thread time.
    std::this_thread::sleep_for(Quanta::kLookInterval);
    return true;
  }
  if (!quanta.is_look_due(arch::Clock::now())) return false;
  // The time is read last. Linux often preempts a thread as it reads its own CPU clock, and the
  // rival's turn would then fall into a different look than the time that it took.
  const Quanta::Usage usage = usage_since_last_look();
  CoreQuanta& core = quanta_of_cores[arch::current_cpu()];
  Quanta::Turn turn = quanta.look(arch::Clock::now(), usage, core);
  if (turn == Quanta::Turn::work) return false;
  for (; turn != Quanta::Turn::work; turn = quanta.resume(arch::Clock::now(), turn, core)) {
    if (turn == Quanta::Turn::yield) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_until(quanta.rest_end());
    }
  }
  return true;
}

}  // namespace tandem::detail
