/* Two mutators store while a full trace pauses for nested young cycles.
 * Checks: neither kind of cycle frees anything in use.
 *
 * A region has room for one object, which has one Member. slot[0] is a root, and 0 is null. Objects
 * 1 and 2 are old, and the full trace has yet to reach them. Mutators make 3 and 4, each in a buffer
 * that may have been taken by an earlier Scope. The slot streams are in generations.pml, and the
 * execution streams in trace.pml. */
#include "common.inc"

#define BUG_NO_GRACE_BEFORE_CLEARING (bug == 1)
#define BUG_BUFFER_OUTLIVES_TURN (bug == 2)
#define BUG_NURSERY_OPEN_WHILE_CLEARING (bug == 3)
#define BUG_LOG_TAKEN_BEFORE_GRACE (bug == 4)
#define BUG_OLD_OBJECT_NOT_PASSED_ON (bug == 5)
#define BUG_MARKS_NOT_RESTORED (bug == 6)
#define BUG_NO_GRACE_AT_ENDING (bug == 7)

#define SCOPES 3 /* in all */

byte slot[5];
byte scopes;
byte next_object = 3;

bit is_open = 1, slot_log;
byte stale; /* the mutators that have not latched the present turn */
byte young, freed, marked, recorded;
byte entries[2]; /* each log, as a set of slots */
byte overflowed; /* a set of logs */

byte buffer[2];           /* room for one object, or 0 */
byte holder[2], value[2]; /* each mutator's plain pointers */

#define lowest(set) (has(set, 1) -> 1 : (has(set, 2) -> 2 : (has(set, 3) -> 3 : 4)))

inline load(result, where) {
  assert(!has(freed, where) && !has(freed, slot[where]));
  result = slot[where]
}

inline store_barrier(where, object) {
  if :: object != 0 && !has(marked, object) -> add(recorded, object) :: else fi;
  if
  :: has(young, object) && where != 0 && !has(young, where) ->
     if :: add(entries[latched_log], where) :: add(overflowed, latched_log) fi
  :: else
  fi
}

/* A Scope stores null, a new object or one that it has loaded, in any slot that it can reach. */
proctype mutator(bit me) {
  bit latched_log, may_be_young;
end:
  do
  :: atomic {
       scopes < SCOPES && (me == 0 || (in_scope | buffer[0] | buffer[1]) != 0) ->
       scopes++; enter_scope();
       latched_log = slot_log; may_be_young = is_open;
       /* latch_phase() */
       if :: has(stale, me) && !BUG_BUFFER_OUTLIVES_TURN -> buffer[me] = 0 :: else fi;
       remove(stale, me);
       if
       :: skip
       :: slot[0] != 0 -> load(holder[me], 0)
       :: slot[0] != 0 && slot[slot[0]] != 0 -> load(holder[me], slot[0])
       fi
     }
     atomic {
       if
       :: buffer[me] == 0 && next_object <= 4 -> /* CopyingSpace::carve() */
          buffer[me] = next_object; next_object++; add(marked, buffer[me]);
          if :: may_be_young -> add(young, buffer[me]) :: else fi
       :: skip
       fi;
       may_be_young = 0;
       if
       :: skip
       :: buffer[me] != 0 -> value[me] = buffer[me]; buffer[me] = 0
       :: buffer[me] != 0 && slot[holder[me]] != 0 -> /* whose constructor stores a reference */
          value[me] = buffer[me]; buffer[me] = 0;
          load(slot[value[me]], holder[me]); store_barrier(value[me], slot[value[me]])
       :: slot[0] != 0 -> load(value[me], 0)
       :: slot[holder[me]] != 0 && holder[me] != 0 -> load(value[me], holder[me])
       :: slot[holder[me]] != 0 && slot[slot[holder[me]]] != 0 -> load(value[me], slot[holder[me]])
       fi;
       store_barrier(holder[me], value[me]);
       latched_log = 0
     }
     atomic {
       assert(!has(freed, holder[me]) && !has(freed, value[me]));
       slot[holder[me]] = value[me];
       holder[me] = 0; value[me] = 0; leave_scope()
     }
  od
}

inline start_turn() { stale = in_scope | (buffer[0] != 0 -> 1 : 0) | (buffer[1] != 0 -> 2 : 0) }

/* Marker::shade(), for the marker whose stack is `stack`. */
inline shade(object, stack) {
  if :: object != 0 && !has(marked, object) -> add(marked, object); add(stack, object) :: else fi
}

inline shade_if_young(object) { if :: has(young, object) -> shade(object, young_grey) :: else fi }

/* Marker::drain(), for the nested marker. It takes the remembered slots first. */
inline drain_young() {
  do
  :: d_step {
       pending != 0 -> at = lowest(pending); remove(pending, at);
       if :: has(young, slot[at]) -> add(kept, at) :: else fi;
       shade_if_young(slot[at]); at = 0
     }
  :: d_step {
       pending == 0 && young_grey != 0 -> at = lowest(young_grey); remove(young_grey, at);
       worked = 1; load(at, at); shade_if_young(at); at = 0
     }
  :: d_step {
       (pending | young_grey) == 0 && recorded != 0 -> at = lowest(recorded); remove(recorded, at);
       if
       :: !has(young, at) && !BUG_OLD_OBJECT_NOT_PASSED_ON -> shade(at, grey)
       :: else -> shade_if_young(at)
       fi;
       at = 0
     }
  :: else -> break
  od
}

inline clear_mark(object) { d_step { marked = marked & ~(young & bit_of(object)) } }

/* NestedCycles::run() */
inline nested_cycle() {
  is_open = BUG_NURSERY_OPEN_WHILE_CLEARING;
  atomic { start_turn(); grace_period_unless(BUG_NO_GRACE_BEFORE_CLEARING) }
  clear_mark(4); clear_mark(3);
  d_step { start_turn(); slot_log = !slot_log }
  atomic { is_open = 1; grace_period_unless(BUG_LOG_TAKEN_BEFORE_GRACE) }
  if
  :: atomic {
       has(overflowed, 1 - slot_log) -> is_open = 0;
       if :: !BUG_MARKS_NOT_RESTORED -> marked = marked | young :: else fi
     }
  :: atomic {
       else -> pending = kept | entries[1 - slot_log]; kept = 0; entries[1 - slot_log] = 0;
       shade_if_young(slot[0])
     }
     drain_young();
     do
     :: atomic { worked = 0; grace_period_unless(BUG_NO_GRACE_AT_ENDING) }
        drain_young();
        if :: worked :: else -> break fi
     od;
     atomic {
       freed = freed | (young & ~marked); young = young & marked;
       if :: has(freed, 3) -> slot[3] = 0 :: else fi;
       if :: has(freed, 4) -> slot[4] = 0 :: else fi
     }
  fi
}

init {
  byte at, grey, young_grey, pending, kept; bit worked, has_scanned;
  atomic {
    read_bug_switch(); slot[0] = 1; slot[1] = 2; shade(slot[0], grey);
    run mutator(0); run mutator(1)
  }
  do /* step 4 of run_cycle() */
  :: d_step {
       grey != 0 -> at = lowest(grey); remove(grey, at);
       has_scanned = 1; load(at, at); shade(at, grey); at = 0
     }
  :: d_step { recorded != 0 -> at = lowest(recorded); remove(recorded, at); shade(at, grey); at = 0 }
  :: atomic { is_open && young != 0 -> has_scanned = 1 } nested_cycle()
  :: atomic { (grey | recorded) == 0 && has_scanned -> has_scanned = 0; grace_period() }
  :: (grey | recorded) == 0 && !has_scanned -> break
  od;
  /* A young object that had no mark would be lost too, since the next cycle could not know of it. */
  atomic {
    grace_period();
    for (at : 1 .. 4) { if :: at < next_object && !has(marked, at) -> add(freed, at) :: else fi }
    for (at : 0 .. 4) { assert(has(freed, at) || !has(freed, slot[at])) }
  }
}
