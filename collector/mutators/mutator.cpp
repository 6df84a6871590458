#include "collector/mutators/mutator.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "collector/mutators/activity.h"
#include "collector/mutators/claims.h"
#include "collector/mutators/rcu.h"
#include "collector/telemetry/waits.h"

namespace tandem::detail {

constinit thread_local ThreadState this_thread{};
constinit PhaseWord current_phase;

namespace {

constinit StableTable<Mutator> mutators;
constinit IndexStack spare_mutators;
constinit Counter attached_threads;
constinit bool orphaned_by_fork = false;  // written only in a child that has one thread
constinit thread_local bool thread_is_exiting = false;
constinit std::atomic<bool> process_is_exiting{false};  // relaxed: it guards no data

void note_exit() {
  thread_is_exiting = true;
  process_is_exiting.store(true, std::memory_order_relaxed);
}

// exit() destroys the calling thread's thread_local variables before any static, and nothing else
// destroys the main thread's.
struct ExitWitness {
  ExitWitness() = default;
  ExitWitness(const ExitWitness&) = delete;
  ExitWitness& operator=(const ExitWitness&) = delete;
  ~ExitWitness() {
    thread_is_exiting = true;
    if (arch::this_thread_id() == getpid()) note_exit();
  }
};

void note_fork() {
  const std::size_t own = this_thread.mutator != nullptr ? 1 : 0;
  if (current_phase.load().step() != Phase::Step::closed || attached_threads.get() > own) {
    orphaned_by_fork = true;
  }
}

// The child of a fork() must not touch the registration: liburcu's lock may belong to a lost
// thread.
bool owns_rcu_registration() { return !orphaned_by_fork && !host_has_registered_thread(); }

void end_thread(void* /*record*/) {
  // A thread that ends inside a Scope would block every later grace period.
  if (this_thread.scope_depth != 0) leave_scope();
  if (has_long_scope()) {
    own_claims()->long_scopes = 0;
    own_claims()->withdraw();
  }
  detach_thread();
}

}  // namespace

const StableTable<Mutator>& all_mutators() { return mutators; }
std::size_t attached_thread_count() { return attached_threads.get(); }
bool is_orphaned_by_fork() { return orphaned_by_fork; }
bool is_thread_exiting() { return thread_is_exiting; }
bool is_process_exiting() { return process_is_exiting.load(std::memory_order_relaxed); }

void watch_for_exit_and_fork() {
  [[maybe_unused]] static const bool watching = (arch::after_fork_in_child(note_fork), true);
  [[maybe_unused]] static thread_local const ExitWitness witness;
}

Mutator& attach_thread() {
  const TimedWait timed(Wait::attach);
  static const arch::ThreadExitHook exit_hook(end_thread);
  // A thread that has no ExitWitness may call exit() too. A static Heap has been built by now, so
  // this handler runs before that Heap's destructor.
  [[maybe_unused]] static const int registered = std::atexit(note_exit);
  watch_for_exit_and_fork();
  if (mutators.size() == 0) handle_pool(HandleKind::root).map_spare_blocks();
  const auto spare =
      spare_mutators.pop([](std::uint32_t index) -> auto& { return mutators[index].next_spare; });
  // A destructor that is due must run, however full the heap is.
  const std::uint32_t index =
      spare ? *spare : mutators.append(runs_destructors ? SideUse::essential : SideUse::work);
  Mutator& mutator = mutators[index];
  mutator.index = index;
  mutator.usual_sequence = 0;
  mutator.thread_id.set(static_cast<std::size_t>(arch::this_thread_id()));
  exit_hook.arm(&mutator);
  attached_threads.add();
  if (owns_rcu_registration()) rcu::register_thread();
  this_thread.mutator = &mutator;
  this_thread.cursor = this_thread.floor = mutator.buffer_cursor;
  // Short-lived threads take over one another's account, or they would never be slowed.
  mutator.account.is_active = true;
  return mutator;
}

void detach_thread() {
  if (this_thread.mutator == nullptr) return;
  Mutator& mutator = *this_thread.mutator;
  // What was made outside a Scope may still be on the stack.
  const ThreadState last = std::exchange(this_thread, {});
  this_thread.locals = last.locals;
  this_thread.open_writes = last.open_writes;
  if (owns_rcu_registration()) rcu::unregister_thread();
  attached_threads.subtract(1);
  spare_mutators.push(mutator.index, mutator.next_spare);
}

void latch_phase(Mutator& mutator, Phase phase) {
  program_activity.note();
  const Phase last = std::exchange(mutator.phase, phase);
  const std::uint64_t eras = phase.era() - last.era();
  if (eras == 0 && phase.turn() == last.turn()) return;
  // The thread's buffers have the last era's colour, so it drops them (invariant
  // one-colour-buffers). A sweep finds their unused memory without asking the thread.
  this_thread.cursor = this_thread.floor = mutator.buffer_cursor = mutator.buffer_end = 0;
  mutator.sampler.drop_buffer();
  mutator.holes = {};
  mutator.slot_stream = {};
  mutator.slot_entries_taken = 0;
  if (eras == 0) return;
  mutator.cell_caches = {};
  mutator.sampler.drop_cells();
  mutator.stream = nullptr;
  // Eras that it slept through count too, or each short waking would take a busy thread's buffer.
  mutator.buffer_bytes >>= 2 * std::min<std::uint64_t>(eras, 16);
}

}  // namespace tandem::detail
