#include "collector/workers/placement.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>

#include "arch/linux/clock.h"
#include "arch/linux/thread.h"
#include "collector/support/bits.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kCpuWords = arch::kMaxCpus / kWordBits;

// Relaxed throughout: they are hints.
constinit std::array<std::atomic<std::uint64_t>, kCpuWords> recent_cpus{};
constinit std::array<std::atomic<std::uint64_t>, kCpuWords> earlier_cpus{};
constinit std::array<std::atomic<clockid_t>, arch::kMaxCpus> mutator_clocks{};  // no CPU clock is 0

arch::CpuSet mutator_cpus() {
  std::array<std::uint64_t, kCpuWords> words{};
  for (std::size_t i = 0; i < kCpuWords; ++i) {
    words[i] = recent_cpus[i].load(std::memory_order_relaxed) |
               earlier_cpus[i].load(std::memory_order_relaxed);
  }
  return std::bit_cast<arch::CpuSet>(words);
}

}  // namespace

void note_mutator_cpu() {
  if (arch::is_own_thread()) return;
  const std::size_t cpu = arch::current_cpu();
  const clockid_t clock = arch::cpu_clock_of_this_thread();
  if (mutator_clocks[cpu].load(std::memory_order_relaxed) != clock) {
    mutator_clocks[cpu].store(clock, std::memory_order_relaxed);
  }
  auto& word = recent_cpus[cpu / kWordBits];
  if ((word.load(std::memory_order_relaxed) & bit(cpu)) == 0) {
    word.fetch_or(bit(cpu), std::memory_order_relaxed);
  }
}

std::optional<clockid_t> clock_of_mutator_on_this_cpu() {
  const clockid_t clock = mutator_clocks[arch::current_cpu()].load(std::memory_order_relaxed);
  return clock != 0 ? std::optional(clock) : std::nullopt;
}

void age_mutator_cpus() {
  for (std::size_t i = 0; i < kCpuWords; ++i) {
    earlier_cpus[i].store(recent_cpus[i].exchange(0, std::memory_order_relaxed),
                          std::memory_order_relaxed);
  }
}

std::size_t count_spare_cpus(const arch::CpuSet& cpus) { return (cpus & ~mutator_cpus()).count(); }

void avoid_mutator_cpus() {
  arch::CpuSet* const allowed = arch::allowed_cpus();
  if (allowed == nullptr) return;
  // A library that dlopen loads gets little thread-local storage, so these sets are kept as hashes.
  static constinit thread_local struct {
    std::size_t busy = 0;
    std::size_t chosen = 0;
  } own;
  const std::hash<arch::CpuSet> hash;
  const arch::CpuSet busy = mutator_cpus();
  if (busy.none() || hash(busy) == own.busy) return;
  own.busy = hash(busy);
  // An affinity that we did not set is the host's, or an operator's.
  const arch::CpuSet present = arch::thread_affinity();
  if (hash(present) != own.chosen) *allowed = present;
  const arch::CpuSet chosen = choose_cpus(*allowed, busy);
  own.chosen = hash(chosen);
  if (chosen != present) arch::set_thread_affinity(chosen);
}

}  // namespace tandem::detail
