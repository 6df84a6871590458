#include "collector/mutators/rcu.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

// _LGPL_SOURCE stays undefined: nothing of liburcu is inlined, so users keep their choice of
// licence.
#include <urcu/urcu-memb.h>

#include "collector/support/invariant.h"

// Part of liburcu's ABI, since inlined readers test it. A build that insists on membarrier has
// none.
extern "C" [[gnu::weak]] int urcu_memb_has_sys_membarrier;

// The attribute lets the end of a Scope jump here, with no stack frame of its own. Clang refuses it
// on a second declaration.
#ifndef __clang__
extern "C" [[gnu::nothrow]] void urcu_memb_read_unlock();
#endif

namespace tandem::detail::rcu {
namespace {

bool relies_on_refused_membarrier(int command) {
  return &urcu_memb_has_sys_membarrier != nullptr && urcu_memb_has_sys_membarrier != 0 &&
         syscall(SYS_membarrier, command, 0, 0) < 0;
}

}  // namespace

void register_thread() { urcu_memb_register_thread(); }
void unregister_thread() { urcu_memb_unregister_thread(); }
void read_lock() { urcu_memb_read_lock(); }
void read_unlock() { urcu_memb_read_unlock(); }
bool is_reading() { return urcu_memb_read_ongoing() != 0; }

void synchronize() {
  // It is too late for fences: the Scopes that are open now began without one. A query is the
  // only command that interrupts no other thread.
  if (relies_on_refused_membarrier(MEMBARRIER_CMD_QUERY)) {
    fail(
        "membarrier was refused while a Heap was running; allow it in the seccomp filter, or "
        "install the filter before the Heap is made");
  }
  urcu_memb_synchronize_rcu();
}

bool fence_all_threads() {
  return (&urcu_memb_has_sys_membarrier == nullptr || urcu_memb_has_sys_membarrier != 0) &&
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

// The phase that opens the Heap publishes the change to every Scope.
void adapt_to_sandbox() {
  // A filter may let a query through, so this tries the very command that liburcu gives.
  if (relies_on_refused_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
    urcu_memb_has_sys_membarrier = 0;
}

}  // namespace tandem::detail::rcu
