#include "collector/runtime/no_room.h"

#include <array>
#include <cstdio>
#include <new>

#include "collector/runtime/long_scope.h"
#include "collector/runtime/runtime.h"
#include "tandem/abi/allocation.h"

namespace tandem::detail {
namespace {

constinit thread_local std::size_t refused_bytes = 0;

const char* advice_for(Hindrance hindrance) {
  switch (hindrance) {
    case Hindrance::ignored_safepoint:
      return ", and this Scope's calls of safepoint() were ignored, because they came in a nested "
             "Scope; make every Scope around them a LongScope, or call safepoint() in the "
             "outermost";
    case Hindrance::long_scope_in_scope:
      return ", and this thread's LongScope could not poll, because it is inside a Scope; make "
             "every Scope around it a LongScope";
    case Hindrance::other_thread:
      return ", and another thread's Scope is holding up the collector; use tandem::Unscoped where "
             "that thread blocks, and safepoint() where it works without allocating";
    case Hindrance::none: break;
  }
  return "; drop references, let long Scopes end, or raise max_heap_bytes";
}

// Its text needs no memory from malloc, which may be short too.
class HeapIsFull : public std::bad_alloc {
 public:
  HeapIsFull() {
    const Runtime& runtime = Runtime::current();
    const Stats stats = runtime.stats();
    static_cast<void>(std::snprintf(
        text_.data(), text_.size(),
        "tandem: the heap is at its cap%s (wanted_bytes=%zu scope_bytes=%zu max_heap_bytes=%zu "
        "live_bytes=%zu finalizers_pending=%zu allocated_bytes_per_second=%zu "
        "sustainable_bytes_per_second=%zu)",
        advice_for(this_thread.hindrance), refused_bytes, this_thread.mutator->account.scope_bytes,
        stats.max_heap_bytes, stats.live_bytes, stats.finalizers_pending,
        stats.allocated_bytes_per_second, stats.sustainable_bytes_per_second));
  }
  [[nodiscard]] const char* what() const noexcept override { return text_.data(); }

 private:
  std::array<char, 512> text_{};
};

}  // namespace

RoomWait::RoomWait(const Ledger::Request& request, WaitCause cause)
    : waiter_(Runtime::current().parts.governor.admission.account_of(*this_thread.mutator), request,
              cause) {}

bool RoomWait::wait() {
  if (has_given_up()) return false;
  // If the ledger's figures were wrong, only a cycle can change them.
  waiter_.needs_cycle = waiter_.end == WaitEnd::fits;
  const auto wait_in_line = [this] {
    AdmissionControl::wait(waiter_);
    waiter_.account.pass_bytes += 1;  // so that this one entry does not make it wait again
  };
  if (!step_outside(wait_in_line)) return false;
  waiter_.account.pass_bytes = saturating_subtract(waiter_.account.pass_bytes, 1);
  if (waiter_.end == WaitEnd::stall) this_thread.hindrance = Hindrance::other_thread;
  return true;
}

void note_refusal(std::size_t bytes) {
  refused_bytes = bytes;
  Runtime::current().parts.counters.allocation_failures.add();
}

void throw_heap_is_full() { throw HeapIsFull(); }

}  // namespace tandem::detail
