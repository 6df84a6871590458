// One cycle, from top to bottom. Mutators run all the while. Each grace period waits until the
// Scopes that were open at its start have ended, and so until every thread has seen what came
// before it. docs/design/cycle.md draws the same steps on a timeline.

#include "collector/plans/cycle.h"

#include <new>

#include "collector/mutators/grace_periods.h"
#include "collector/mutators/handle_pool.h"
#include "collector/plans/roots.h"
#include "collector/support/invariant.h"
#include "collector/telemetry/waits.h"
#include "collector/trace/heap_verifier.h"
#include "collector/workers/cpu_budget.h"
#include "collector/workers/placement.h"

namespace tandem::detail {
namespace {

// After this many calls of Weak::lock() have reopened one trace, weak references begin to count as
// strong, so that the trace ends.
constexpr std::uint32_t kMostReopenings = 6;

// The verifier is much slower than a cycle. The number shares no factor with the periods at which
// `stress` changes the kind of cycle, so each kind gets its turn.
constexpr std::uint32_t kCyclesPerVerification = 11;

void check_invariants_after_trace(const RegionPool& pool) {
  check_invariant(pool.regions_in_use_fit_the_cap(), "within-the-cap");
  if (pool.cycle() % kCyclesPerVerification != 0) return;
  try {
    const HeapVerdict verdict = verify_heap(pool.table(), NewObjects::skip);
    check_invariant(verdict.fault.empty(), verdict.invariant, verdict.fault.c_str());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a later cycle checks again
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-function-size): the whole cycle is to be read in one place
std::optional<Reclaimed> run_cycle(Mechanisms& parts, Collection& collection,
                                   const CycleGoal& goal) {
  TimedWait timed(Wait::cycle);
  Marker& marker = parts.tracer.marker();
  TraceEnding& ending = parts.tracer.ending();
  WeakReferences& weak = parts.weak_references;
  Finalization& finalization = parts.finalization;
  const bool is_full = collection.is_full();
  const std::span<Space* const> spaces = collection.condemned_spaces();
  const RegionTable& table = parts.pool.table();
  avoid_mutator_cpus();
  parts.pool.start_cycle(parts.pool.cycle() + 1);
  timed.span().rename(is_full ? "full cycle" : "young cycle");
  timed.span().describe(CycleCauses::literal_of(goal.cause), parts.pool.cycle());
  TracedSpan step({TraceEvent::Kind::step, "begin"});
  table.condemn(is_full ? nullptr : &spaces.front()->regions());
  collection.begin(goal);
  if (is_full) parts.finalizers.let_catch_up(parts.governor.time_for_destructors());

  // 1. Turn the store barrier on. Objects that are born live are never scanned, so every Scope must
  // record what it stores before the first of them is made.
  ending.open();
  current_phase.advance(Phase::Step::recording);
  grace_periods.wait();
  reach(Point::recording_on);

  // 2. Clear the marks, and make new objects count as live. After the grace period no thread can
  // add an object to FromSpace, and no Scope is still building one.
  for (Space* space : spaces) space->begin_trace();
  current_phase.advance(Phase::Step::tracing);
  grace_periods.wait();
  reach(Point::new_objects_live);

  // 3. Shade the roots.
  step.go_on_to("roots");
  marker.begin_trace();
  if (!collection.take_remembered(goal)) return std::nullopt;
  if (is_full) finalization.mark_unlisted();
  shade_unbuilt_words(table, marker);
  collection.shade_remembered();
  if (is_full) finalization.shade_dying();
  // Hardly anything is marked yet, so at the end of a Heap this finds every object dead.
  if (goal.dead == Dead::all) finalization.condemn(Dead::all);
  marker.pause_for(collection.begin_marking(goal));
  const arch::Time marking_began = arch::Clock::now();
  shade_handles(marker);
  shade_claims(table, marker);
  reach(Point::roots_read);

  // 4. Mark. With nothing left to mark, only a Scope that is open now can hold an unreached object,
  // and it records the object before any other thread can load it. So a grace period that brings
  // nothing new ends the trace, unless a newer Scope has locked a weak reference to such an object.
  step.go_on_to("mark");
  for (;; ending.open()) {
    marker.drain_with([&] {
      weak.keep_soft_targets();
      if (ending.reopenings() >= kMostReopenings) weak.keep_all_targets();
    });
    ending.declare();
    reach(Point::trace_ending);
    grace_periods.wait();
    // A LongScope has polled by now, and its claims name what it has kept. They come before the
    // streams, because it may record an object, drop it and poll again at any moment.
    shade_claims(table, marker);
    reach(Point::claims_read);
    if (!marker.drain() && ending.try_finish()) break;
  }
  marker.pause_for(nullptr);
  collection.end_marking();
  if (is_full) parts.governor.note_marking(arch::Clock::now() - marking_began);

  // 5. Clear the weak references to what is dead, and keep the dead that have destructors.
  step.go_on_to("end marking");
  const bool has_cleared = weak.clear();
  if (is_full) {
    // Dying objects are about to be marked, to keep them for their destructors. Wait first: a
    // Weak::lock() that is under way could otherwise see that mark and hand the dying object out.
    if (has_cleared && finalization.has_candidates()) grace_periods.wait();
    finalization.condemn(goal.dead);
  }
  weak.end_trace();

  // 6. Turn the store barrier off. After the grace period, no thread has a pointer to anything that
  // was not reached, or the old address of anything that the last cycle moved.
  // A destructor may free what the host's own readers use, so a full cycle waits for those too.
  current_phase.advance(Phase::Step::sweeping);
  grace_periods.wait(is_full ? Readers::also_the_hosts : Readers::scopes);
  check_invariant(!marker.drain(), "trace-is-complete");
  parts.tracer.recollection().take_streams_back();
  for (Space* space : spaces) space->end_trace();
  if (is_full) parts.counters.live_bytes.set(marker.live_bytes());
  if (is_stressed()) check_invariants_after_trace(parts.pool);
  reach(Point::trace_over);
  sanitizer::release(&parts.pool);  // the last uses of what is dead come before its next
  if (is_full) finalization.start_destructors();

  // 7. Sweep. Threads that wait for memory go on, and new objects are FromSpace for the next cycle.
  step.go_on_to("sweep");
  collection.sweep(goal);
  if (is_full) parts.governor.note_sweep(parts.counters.live_bytes.get());
  current_phase.advance(Phase::Step::idle);
  reach(Point::swept);

  // 8. Move small objects (evacuate/) and the bodies of large ones (checkpoint/).
  step.go_on_to("move");
  const Reclaimed reclaimed = collection.move(goal);
  shrink_handle_pools();
  cpu_budget.keep();
  collection.end(goal, reclaimed);
  parts.counters.cycles.add();
  parts.counters.cycle_causes.add(goal.cause);
  if (!is_full) parts.counters.young_cycles.add();
  return reclaimed;
}

}  // namespace tandem::detail
