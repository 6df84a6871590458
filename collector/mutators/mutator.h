#pragma once

// What the library keeps for each thread that has opened a Scope, beyond the ThreadState that
// inline code reads; and what becomes of that when the thread exits or the process forks.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "arch/cpu.h"
#include "arch/linux/thread.h"
#include "collector/heap/buffer.h"
#include "collector/heap/cell_tables.h"
#include "collector/heap/size_classes.h"
#include "collector/mutators/account.h"
#include "collector/mutators/execution_stream.h"
#include "collector/mutators/handle_pool.h"
#include "collector/mutators/phase.h"
#include "collector/mutators/sampler.h"
#include "collector/mutators/scope_stamp.h"
#include "collector/support/counter.h"
#include "collector/support/stable_table.h"
#include "tandem/abi/scopes.h"

namespace tandem::detail {

class Claims;

// Free cells of one size class: those that start in one line, and all that start in the next few.
struct CellCache {
  // There is one.
  std::byte* take() {
    std::byte* cell = line + (lowest_bit(free) * kGranuleBytes);
    free &= free - 1;
    if (free == 0 && more_lines != 0) [[unlikely]] {
      --more_lines;
      is_alone_in_line = true;
      line += kLineBytes;
      free = CellTables::around(line).starts_in(line_of(address_of(line)));
    }
    return cell;
  }

  std::byte* line;
  std::uint64_t free;
  std::uint32_t bytes;  // that it was given
  std::uint8_t more_lines;
  // Every cell that covers a part of `line` is this cache's, so no other thread can be given one
  // that starts there.
  bool is_alone_in_line;
};

// What the library keeps for one thread. When the thread exits, the record waits for the next one,
// with its buffers and its streams.
struct alignas(arch::kCacheLineBytes) Mutator {
  // The thread's own.
  Phase phase;               // as latched by its latest Scope
  StoreFilter store_filter;  // for that phase
  // GracePeriods::sequence() as of that Scope, or 0 if the next must look closer even so.
  std::uint64_t usual_sequence;
  Admission admission;
  std::uintptr_t buffer_cursor;  // as its latest Scope left it; 0 once it has changed buffers
  std::uintptr_t prefetched_until = 0;
  std::uintptr_t buffer_end;
  HoleCache holes;           // of the same era as its buffer
  std::size_t buffer_bytes;  // the size of its last buffer; it grows with the thread's appetite
  std::span<const Slot*> slot_stream;  // for the store barrier to fill, until the era changes
  Account account;
  std::array<HandleCache, kHandleKinds> handle_caches;
  std::array<CellCache, kSizeClasses> cell_caches;
  std::size_t slot_entries_taken;  // for slot streams, in this era
  Sampler sampler;

  // The thread writes these, for grace periods and reports to read.
  ScopeStamp scope_stamp;
  Counter thread_id;
  Counter scope_file;  // the address of its name
  Counter scope_line;
  mutable Counter
      sleeps_until_cycle;  // the pager writes it, on finding the thread asleep in a Scope

  ExecutionStream* stream;      // lent by a trace, until the era changes
  std::atomic<Claims*> claims;  // made by its first LongScope, and never freed

  IndexStack::Link next_spare;
  std::uint32_t index;
};

// Whether the calling thread is running the destructors of managed objects. All its stores take the
// slow path then, and it may open Scopes until the very end of a Heap.
inline constinit thread_local bool runs_destructors = false;
// The object whose destructor it is in, for the checked build: `this` outlasts a Scope there.
inline constinit thread_local const void* object_in_destructor = nullptr;

// Inside a Scope of such a thread. It holds for later ones too, while `runs_destructors` does.
inline void catch_every_store() {
  this_thread.store_filter = {};
  this_thread.stores_are_usual = false;
  this_thread.mutator->usual_sequence = 0;
}

const StableTable<Mutator>& all_mutators();
std::size_t attached_thread_count();

// Gives the calling thread a record, and registers it with liburcu until it exits.
Mutator& attach_thread();

// Outside a Scope: undoes attach_thread(), if the calling thread is attached.
void detach_thread();

// Whether the host answers for the calling thread's registration with liburcu (tandem/rcu.h).
bool host_has_registered_thread();

// Latches a phase that differs from the thread's last.
void latch_phase(Mutator& mutator, Phase phase);

// Whether this process is a child whose fork() lost threads that were using Tandem. It has no
// collector then, and liburcu's list of threads is not to be trusted.
bool is_orphaned_by_fork();

// Whether the calling thread has begun to exit, or to run exit().
bool is_thread_exiting();

// Whether some thread has begun to run exit(), so that the program's statics are going.
bool is_process_exiting();

// Makes the three functions above work for the calling thread and for later forks.
void watch_for_exit_and_fork();

}  // namespace tandem::detail
