// The outermost Scope's entry and exit.

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "collector/mutators/checked_polls.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/rcu.h"
#include "collector/runtime/long_scope.h"
#include "collector/runtime/runtime.h"
#include "tandem/abi/construction.h"
#include "tandem/abi/handles.h"
#include "tandem/abi/scopes.h"

namespace tandem::detail {
namespace {

// In this order, since a collector on the same core may run at once, and start its next grace
// period.
[[gnu::noinline]] void unlock_and_wake_collector() noexcept {
  rcu::read_unlock();
  grace_periods.bell().ring();
}

[[gnu::always_inline]] inline void leave_section(Mutator& mutator) {
  sanitizer::release(&mutator);
  grace_periods.note_scope_exit();
  mutator.scope_stamp.close();
  if (mutator.scope_stamp.is_awaited()) [[unlikely]] {
    unlock_and_wake_collector();
  } else {
    rcu::read_unlock();
  }
}

[[gnu::always_inline]] inline void enter_section(Mutator& mutator) {
  mutator.scope_stamp.open();
  rcu::read_lock();
}

[[gnu::always_inline]] inline void enter_section(Mutator& mutator, ScopeEntry entry) {
  mutator.scope_file.set(address_of(entry.file));
  mutator.scope_line.set(entry.line);
  mutator.admission = entry.admission;
  enter_section(mutator);
}

StoreFilter store_filter_for(Phase phase) {
  const RegionTable& table = Runtime::current().parts.pool.table();
  if (!phase.records())
    return phase.remembers() ? table.ages().young_in_old() : RegionAges::no_store();
  // A full trace must hear of old objects too, even if it has a nursery.
  return phase.remembers() && table.condemned() != nullptr ? table.ages().young_in_any()
                                                           : StoreFilter{};
}

// In a section. If there is no Heap it leaves that and returns false, as do the functions below.
bool try_latch_phase(Mutator& mutator) {
  const std::uint64_t sequence = grace_periods.answer(mutator.scope_stamp);
  const Phase phase = current_phase.load();
  grace_periods.note_scope_entry();
  sanitizer::acquire(&mutator);  // its buffers may come from a thread that has exited
  if (phase.step() == Phase::Step::closed || (phase.is_closing() && !runs_destructors)) {
    leave_section(mutator);
    return false;
  }
  if (phase != mutator.phase) {
    latch_phase(mutator, phase);
    mutator.store_filter = store_filter_for(phase);
  }
  mutator.usual_sequence = sanitizer::has_tsan() ? 0 : sequence;  // it must hear of each
  return true;
}

// Only a read section keeps the ledger alive, so a thread asks from inside one, and leaves to wait.
bool pass_admission(Mutator& mutator) {
  std::optional<Waiter> waiter;
  if (Runtime::current().parts.governor.admission.try_admit(mutator, waiter)) return true;
  leave_section(mutator);
  AdmissionControl::wait(*waiter);
  enter_section(mutator);
  return try_latch_phase(mutator);
}

[[gnu::always_inline]] inline bool needs_admission(const Mutator& mutator) {
  return mutator.account.is_active || this_thread.admission_is_due;
}

[[gnu::always_inline]] inline void begin_scope(const Mutator& mutator) {
  this_thread.limit = mutator.buffer_end;
  this_thread.fresh_bytes = this_thread.limit - this_thread.floor;
  this_thread.store_filter = mutator.store_filter;
  this_thread.stores_are_usual = true;
  this_thread.scope_depth = 1;
}

// In a section, with every check that the usual entry leaves out.
bool try_begin_scope(Mutator& mutator) {
  if (!try_latch_phase(mutator)) return false;
  if (needs_admission(mutator) && mutator.admission == Admission::wait) {
    if (!pass_admission(mutator)) return false;
  }
  begin_scope(mutator);
  if (runs_destructors) catch_every_store();
  return true;
}

// These two are apart, so that the usual entry keeps next to nothing across a call.

[[gnu::noinline]] void begin_unusual_scope(Mutator& mutator) {
  if (try_begin_scope(mutator)) return;
  throw std::logic_error(
      "tandem: a Scope was opened while there is no Heap; create a tandem::Heap first, and keep it "
      "until the last Scope has ended");
}

[[gnu::noinline]] void enter_first_scope(ScopeEntry entry) {
  Mutator& mutator = attach_thread();
  enter_section(mutator, entry);
  begin_unusual_scope(mutator);
}

// Invariant fresh-is-private: nothing outside this Scope knows of these objects.
void rewind(const RegionPool& pool, bool keeps_poison) {
  if (this_thread.cursor == this_thread.floor) return;
  const std::size_t bytes = this_thread.cursor - this_thread.floor;
  pool.poison({pointer_at<std::byte>(this_thread.floor), bytes - kHeaderBytes});
  if (keeps_poison) [[unlikely]] {
    write_header(pointer_at<void>(this_thread.floor), Header::filler(bytes));
    raise_floor();
  } else {
    this_thread.cursor = this_thread.floor;
  }
}

// What the thread allocates next was last touched a cycle ago, so it has left the cache. Each cache
// line is prefetched once, so the cost follows what the Scope has kept.
void prefetch_buffer(Mutator& mutator) {
  constexpr std::size_t kAheadBytes = 2048;
  const std::uintptr_t end = std::min(this_thread.cursor + kAheadBytes, this_thread.limit);
  std::uintptr_t line = mutator.prefetched_until;
  if (line - this_thread.cursor > kAheadBytes + arch::kCacheLineBytes) line = this_thread.cursor;
  for (; line < end; line += arch::kCacheLineBytes) __builtin_prefetch(pointer_at<void>(line), 1);
  mutator.prefetched_until = line;
}

[[gnu::always_inline]] inline void end_scope(Mutator& mutator) {
  this_thread.limit = this_thread.fresh_bytes = 0;
  this_thread.store_filter = {};
  this_thread.scope_depth = 0;
  this_thread.hindrance = Hindrance::none;
  this_thread.stores_are_usual = this_thread.ledger_is_current = false;
  leave_section(mutator);
}

// For a Scope that has allocated, or that leaves Locals or an account to settle.
[[gnu::noinline]] void tidy_and_end_scope(Mutator& mutator) noexcept {
  if (this_thread.locals != nullptr) [[unlikely]] {
    LocalLink::park_all_or_lose();
  }
  // A sweep may change the answer at any moment, and the sampler must know what the rewind does.
  const RegionPool& pool = Runtime::current().parts.pool;
  const bool keeps_poison = pool.keeps_poison();
  if (mutator.account.is_active) [[unlikely]] {
    mutator.sampler.end_scope(!keeps_poison);
    Runtime::current().parts.governor.end_scope(mutator);
  }
  rewind(pool, keeps_poison);
  Buffer{this_thread.cursor, this_thread.limit}.seal();
  prefetch_buffer(mutator);
  mutator.buffer_cursor = this_thread.cursor;
  end_scope(mutator);
}

}  // namespace

void enter_scope(ScopeEntry entry) {
  if (this_thread.mutator == nullptr) [[unlikely]] {
    enter_first_scope(entry);
    return;
  }
  Mutator& mutator = *this_thread.mutator;
  enter_section(mutator, entry);
  if (grace_periods.sequence() == mutator.usual_sequence && !needs_admission(mutator)) [[likely]] {
    begin_scope(mutator);
  } else {
    begin_unusual_scope(mutator);
  }
}

void leave_scope() noexcept {
  // A renewal that threw has left the Scope already.
  if (this_thread.scope_depth == 0) [[unlikely]] {
    return;
  }
  Mutator& mutator = *this_thread.mutator;
  if (this_thread.cursor != mutator.buffer_cursor || this_thread.locals != nullptr ||
      mutator.account.is_active || sanitizer::has_tsan()) {
    tidy_and_end_scope(mutator);
  } else {
    end_scope(mutator);
  }
}

ScopeEntry suspend_scope(const char* operation) {
  require_scope(operation);
  if (this_thread.scope_depth > 1) {
    throw std::logic_error(
        std::string("tandem: ") + operation +
        " would end the plain pointers of an enclosing Scope; use it only in the "
        "thread's outermost Scope");
  }
  // Parking may throw, so it is done here and not left to leave_scope(). It stores pointers that
  // only the last claims may be keeping, so it comes before new claims replace those.
  LocalLink::park_all();
  park_unbuilt_objects();
  if (this_thread.is_in_long_scope) publish_claims(operation);
  leave_scope();
  const Mutator& mutator = *this_thread.mutator;
  return {.file = pointer_at<const char>(mutator.scope_file.get()),
          .line = static_cast<std::uint32_t>(mutator.scope_line.get()),
          .admission = mutator.admission,
          .is_long = std::exchange(this_thread.is_in_long_scope, false)};
}

void resume_scope(ScopeEntry entry) {
  if (entry.is_long) reach(Point::between_sections);
  enter_scope(entry);
  this_thread.is_in_long_scope = entry.is_long;
  if (entry.is_long) checked::resumed();
}

void renew_scope() {
  // The thread would have come here sooner had it been asked, so the rest is no guide to its needs.
  Account& account = this_thread.mutator->account;
  account.scope_bytes = account.overdue_bytes;
  if (this_thread.is_in_long_scope) {
    poll_if_due();
  } else {
    enter_scope(suspend_scope("safepoint()"));
  }
}

void throw_no_scope(const char* operation) {
  const bool has_heap = current_phase.load().step() != Phase::Step::closed;
  throw std::logic_error(std::string("tandem: ") + operation + " needs a Scope; " +
                         (has_heap ? "" : "create a tandem::Heap, then ") +
                         "open a tandem::Scope on this thread first");
}

HandleScope::HandleScope() : is_open_(true) {
  if (this_thread.scope_depth != 0) {
    ++this_thread.scope_depth;
  } else {
    Mutator& mutator = this_thread.mutator != nullptr ? *this_thread.mutator : attach_thread();
    enter_section(mutator, {.file = nullptr, .line = 0, .admission = Admission::skip});
    is_open_ = try_begin_scope(mutator);
  }
}

HandleScope::~HandleScope() { close_scope(); }

}  // namespace tandem::detail
