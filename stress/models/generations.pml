/* Two mutators store while the nursery opens and closes, and young cycles run back to back.
 * Checks: invariant old-to-young-is-remembered, and that a young cycle frees nothing in use.
 *
 * A region has room for one object, which has one Member. slot[0] is a root, and 0 is null. Object
 * 1 is old from the start, 2 and 3 are made by mutators, and 4 and 5 are their copies. A slot
 * stream may run out at any entry, and a log at any stream, which covers every size of both. The
 * execution streams are in trace.pml, the buffers in allocation.pml, and the holds in
 * small_move.pml. */
#include "common.inc"

#define BUG_STORE_NOT_REMEMBERED (bug == 1)
#define BUG_NO_GRACE_BEFORE_NURSERY (bug == 2)
#define BUG_SLOT_STREAM_OUTLIVES_ERA (bug == 3)
#define BUG_LOG_OVERFLOW_LOST (bug == 4)
#define BUG_SLOT_KEPT_FOR_ONE_CYCLE (bug == 5)
#define BUG_PROMOTED_SLOTS_NOT_REMEMBERED (bug == 6)
#define BUG_NO_GRACE_AFTER_PROMOTION (bug == 7)
#define BUG_LOGS_NOT_SWITCHED (bug == 8)
#define BUG_LOG_TAKEN_BEFORE_GRACE (bug == 9)
#define BUG_TRACE_DOES_NOT_START_OVER (bug == 10)
#define BUG_OLD_ADDRESS_NOT_REMEMBERED (bug == 11)
#define BUG_REMEMBERED_SLOT_NOT_HEALED (bug == 12)
#define BUG_REMEMBERING_REPLACES_RECORDING (bug == 13)
#define BUG_YOUNG_TRACE_FILTERS_BY_SLOT (bug == 14)

#define SCOPES 3 /* in all */

byte slot[6];
byte scopes;
byte next_object = 2;

mtype phase = idle;
bit remembers, slot_log;

bit has_nursery;
byte young, freed, forwarded, marked, recorded;
byte newborn; /* Region::has_new_objects */

byte entries[2]; /* each log, as a set of slots */
byte overflowed; /* a set of logs */
byte kept;
byte stream[2]; /* 1 + the log that a mutator's slot stream is part of, or 0 if it is empty */
byte stale;     /* the mutators that have not latched the present era, if they may have a stream */

byte holder[2], value[2]; /* each mutator's plain pointers */

#define copy_of(object) ((object) + 2)
#define current(object) (has(forwarded, object) -> copy_of(object) : (object))
#define is_old(object) ((object) != 0 && !has(young, object))
#define counts_as_reached(object) \
  ((object) == 0 || (has_nursery && !has(young, object)) || has(marked, object))
#define lowest(set) \
  (has(set, 1) -> 1 : (has(set, 2) -> 2 : (has(set, 3) -> 3 : (has(set, 4) -> 4 : 5))))

inline load(result, where) {
  assert(!has(freed, where) && !has(freed, slot[where]));
  slot[where] = current(slot[where]);
  result = slot[where]
}

/* remember() and RememberedSlots::take_stream() */
inline note_store() {
  if
  :: remembering && has(young, value[me]) && is_old(holder[me]) && !BUG_STORE_NOT_REMEMBERED ->
     if
     :: stream[me] != 0
     :: !has(overflowed, latched_log) -> stream[me] = 1 + latched_log
     :: stream[me] = 0; if :: !BUG_LOG_OVERFLOW_LOST -> add(overflowed, latched_log) :: else fi
     fi;
     if :: stream[me] != 0 -> add(entries[stream[me] - 1], holder[me]) :: else fi
  :: else
  fi
}

/* A Scope stores null, a new object or one that it has loaded, in any slot that it can reach. */
proctype mutator(bit me) {
  bit recording_on, live, remembering, latched_log;
end:
  do
  :: atomic {
       /* Idle mutators with no streams are alike, so the first stands for both. */
       scopes < SCOPES && (me == 0 || (in_scope | stream[0] | stream[1]) != 0) ->
       scopes++; enter_scope();
       recording_on = records(phase); live = allocates_live(phase);
       remembering = remembers; latched_log = remembers && slot_log;
       /* latch_phase() */
       if :: has(stale, me) && !BUG_SLOT_STREAM_OUTLIVES_ERA -> stream[me] = 0 :: else fi;
       remove(stale, me);
       if
       :: skip
       :: holder[me] = 1
       :: slot[0] != 0 -> load(holder[me], 0)
       :: slot[1] != 0 -> load(holder[me], 1)
       fi
     }
     atomic {
       if
       :: slot[holder[me]] != 0
       :: next_object <= 3 -> /* CopyingSpace::carve() */
          value[me] = next_object; next_object++;
          if :: has_nursery -> add(young, value[me]) :: else fi;
          if :: live -> add(marked, value[me]); add(newborn, value[me]) :: else fi
       :: slot[0] != 0 -> load(value[me], 0)
       :: slot[1] != 0 -> load(value[me], 1)
       :: slot[holder[me]] != 0 -> load(value[me], holder[me])
       :: else
       fi;
       live = 0
     }
     /* The Scope's StoreFilter, and record_fully() */
     atomic {
       if
       :: recording_on && !counts_as_reached(value[me]) &&
          (!remembering || has(young, value[me])) &&
          !(BUG_YOUNG_TRACE_FILTERS_BY_SLOT && remembering && !is_old(holder[me])) &&
          !(BUG_REMEMBERING_REPLACES_RECORDING && remembering && is_old(holder[me])) ->
          add(recorded, value[me])
       :: else
       fi;
       note_store();
       recording_on = 0; remembering = 0; latched_log = 0
     }
     atomic {
       assert(!has(freed | forwarded, holder[me]) && !has(freed | forwarded, value[me]));
       slot[holder[me]] = value[me];
       holder[me] = 0; value[me] = 0; leave_scope();
       /* Only to save states. */
       if :: stream[me] == 0 || scopes == SCOPES -> stream[me] = 0; remove(stale, me) :: else fi
     }
  od
}

/* Phase::then() */
inline advance(step) {
  d_step {
    if
    :: allocates_live(phase) != allocates_live(step) ->
       stale = in_scope | (stream[0] != 0 -> 1 : 0) | (stream[1] != 0 -> 2 : 0)
    :: else
    fi;
    if :: step == tracing && !BUG_LOGS_NOT_SWITCHED -> slot_log = !slot_log :: else fi;
    phase = step
  }
}

/* A grace period that began later would only wait for more. */
inline advance_and_wait(step) { atomic { advance(step); grace_period() } }

/* Nursery::open() */
inline open_nursery() {
  atomic { remembers = 1; grace_period_unless(BUG_NO_GRACE_BEFORE_NURSERY) }
  has_nursery = 1
}

/* Nursery::close(), then the phases of a trace that heals every slot and finds everything alive. */
inline full_cycle() {
  has_nursery = 0;
  d_step { remembers = 0; kept = 0 }
  advance_and_wait(recording);
  /* Nursery::open() clears these. No Scope uses them until then, and this saves states. */
  atomic { entries[0] = 0; entries[1] = 0; overflowed = 0; young = 0; advance_and_wait(tracing) }
  advance_and_wait(sweeping);
  atomic {
    for (at : 0 .. 5) { slot[at] = current(slot[at]) }
    freed = freed | forwarded; forwarded = 0; marked = 0; recorded = 0; newborn = 0; at = 0;
    advance(idle)
  }
}

/* Marks from `next`, then from the remembered slots in `pending`, then from the recollection. */
inline drain() {
  do
  :: d_step {
       next != 0 ->
       if
       :: counts_as_reached(next) -> next = 0
       :: else -> add(marked, next); worked = 1; load(next, next)
       fi
     }
  :: d_step { /* RememberedSlots::shade_all() */
       next == 0 && pending != 0 -> at = lowest(pending); remove(pending, at);
       if
       :: BUG_REMEMBERED_SLOT_NOT_HEALED -> next = current(slot[at])
       :: else -> load(next, at)
       fi;
       if :: has(young, next) && !BUG_SLOT_KEPT_FOR_ONE_CYCLE -> add(kept, at) :: else fi;
       at = 0
     }
  :: d_step {
       next == 0 && pending == 0 && recorded != 0 -> next = lowest(recorded); remove(recorded, next)
     }
  :: atomic { else -> is_over = !worked; worked = 0 } break
  od
}

#define taken_log (BUG_LOGS_NOT_SWITCHED -> slot_log : 1 - slot_log)

/* Nursery::sweep(), for one region. Any age, density and budget is possible. */
inline sweep(object) {
  atomic {
    if
    :: has(young, object) && !has(marked, object) ->
       remove(young, object); remove(forwarded, object); add(freed, object); slot[object] = 0
    :: has(young, object) && has(marked, object) && !has(newborn, object) ->
       if
       :: skip
       :: add(pending, object); remove(young, object)
       :: add(pending, object)
       fi
    :: else
    fi
  }
}

/* Evacuator::evacuate(), for one object: it moves only while no Scope holds it, and may stay. */
inline evacuate(object) {
  atomic {
    if
    :: has(pending & young, object) && holder[0] != object && value[0] != object &&
       holder[1] != object && value[1] != object ->
       slot[copy_of(object)] = slot[object]; slot[object] = 0; add(forwarded, object)
    :: skip
    fi
  }
}

/* Nursery::move() */
inline promote() {
  if :: atomic { (pending & young) != 0 -> grace_period() } evacuate(2); evacuate(3) :: else fi;
  atomic { grace_period_unless(pending == 0 || BUG_NO_GRACE_AFTER_PROMOTION) }
  do
  :: d_step {
       pending != 0 -> at = lowest(pending); remove(pending, at); at = current(at);
       if
       :: is_old(at) && has(young, slot[at]) && !BUG_PROMOTED_SLOTS_NOT_REMEMBERED &&
          !(BUG_OLD_ADDRESS_NOT_REMEMBERED && has(forwarded, slot[at])) -> add(kept, at)
       :: else
       fi;
       at = 0
     }
  :: else -> break
  od
}

inline check_slots() {
  d_step {
    for (at : 0 .. 5) {
      assert(!has(freed, slot[at]));
      /* Invariant old-to-young-is-remembered. The slots in `pending` are about to be. */
      assert(!is_old(at) || !has(young, slot[at]) || has(kept | pending | entries[slot_log], at) ||
             has(overflowed, slot_log))
    }
    at = 0
  }
}

init {
  byte at, next, pending; bit worked, is_over;
  atomic { read_bug_switch(); run mutator(0); run mutator(1) }
  do
  :: open_nursery();
     do /* run_cycle(), with the Nursery as its Collection */
     :: break
     :: atomic { overflowed == 0 -> advance_and_wait(recording) }
        d_step { marked = 0; newborn = 0 }
        atomic { advance(tracing); grace_period_unless(BUG_LOG_TAKEN_BEFORE_GRACE) }
        /* RememberedSlots::take_log() */
        if
        :: has(overflowed, taken_log) && !BUG_TRACE_DOES_NOT_START_OVER -> break
        :: atomic { else -> kept = kept | entries[taken_log] }
        fi;
        d_step { entries[taken_log] = 0; remove(overflowed, taken_log) }
        atomic {
          grace_period_unless(!BUG_LOG_TAKEN_BEFORE_GRACE); check_slots();
          load(next, 0); pending = kept; kept = 0; worked = 1
        }
        do /* its step 4 */
        :: drain();
           if
           :: atomic { !is_over -> grace_period() }
           :: atomic { is_over -> is_over = 0; advance_and_wait(sweeping) } break
           fi
        od;
        /* Invariant trace-is-complete. */
        atomic { assert((recorded & ~marked) == 0); recorded = 0 }
        sweep(2); sweep(3);
        atomic { check_slots(); advance(idle) }
        promote()
     od;
     full_cycle()
  od
}
