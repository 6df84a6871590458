/* One trace runs while two mutators move references about: collector/trace/.
 * Check: no object that a Scope or a root can reach is left unmarked.
 *
 * slot[0] is a root, slot[n] is object n's only Member, and 0 is null. Each execution stream and
 * the marker's stack have room for one object, so all of them overflow. */
#include "common.inc"

#define BUG_STORE_NOT_RECORDED (bug == 1)
#define BUG_RECORD_AFTER_STORE (bug == 2)
#define BUG_NO_GRACE_BEFORE_ROOTS (bug == 3)
#define BUG_NO_GRACE_BEFORE_ENDING (bug == 4)
#define BUG_ENDS_AFTER_ONE_ROUND (bug == 5)
#define BUG_FULL_STREAM_DROPS_ENTRY (bug == 6)
#define BUG_OVERFLOW_FLAGS_IN_WRONG_ORDER (bug == 7)
#define BUG_FLAG_LOWERED_AFTER_BITS (bug == 8)
#define BUG_FULL_STACK_DROPS_OBJECT (bug == 9)
#define BUG_DEFERRED_NOT_TAKEN (bug == 10)

#define SCOPES 2 /* in all */

byte slot[4];
byte scopes;
mtype phase = idle;
byte marked = 14; /* by the last trace */
byte recorded;
byte stream[2];
bit region_overflowed;
bit any_overflow;
bit has_deferred;
byte freed; /* ghost */

/* Recollection::record() */
inline record(object) {
  if
  :: !records(latched) || has(marked, object) || BUG_STORE_NOT_RECORDED
  :: else ->
     if
     :: has(recorded, object)
     :: atomic { !has(recorded, object) -> add(recorded, object) }
        if
        :: atomic { stream[me] == 0 -> stream[me] = object }
        :: stream[me] != 0 && BUG_FULL_STREAM_DROPS_ENTRY
        :: stream[me] != 0 && BUG_OVERFLOW_FLAGS_IN_WRONG_ORDER ->
           any_overflow = 1; region_overflowed = 1
        :: else -> region_overflowed = 1; any_overflow = 1
        fi
     fi
  fi
}

/* Slot::store() */
inline store(where, object) {
  if :: atomic { BUG_RECORD_AFTER_STORE -> slot[where] = object } :: else fi;
  record(object);
  atomic { if :: !BUG_RECORD_AFTER_STORE -> slot[where] = object :: else fi }
}

/* Each Scope takes the root's object and its child, may cut them apart, and stores one or both. */
proctype mutator(bit me) {
  byte parent, child; mtype latched;
end:
  do
  :: atomic { scopes < SCOPES -> scopes++; enter_scope(); latched = phase }
     parent = slot[0];
     child = slot[parent];
     if :: slot[parent] = 0 :: skip fi;
     if :: child != 0 -> store(0, child) :: skip fi;
     if :: store(0, parent) :: skip fi;
     atomic {
       assert(!has(freed, parent) && !has(freed, child));
       leave_scope(); parent = 0; child = 0; latched = 0
     }
  od
}

/* DeferredObjects::add(), whose steps no mutator can tell apart. deferral.pml has two workers. */
inline defer(object) { add(recorded, object); has_deferred = 1 }

/* MarkWorker::shade() */
inline shade(object) {
  if
  :: object == 0 || has(marked, object)
  :: else ->
     if
     :: stack == 0 -> add(marked, object); stack = object
     :: stack != 0 && BUG_FULL_STACK_DROPS_OBJECT
     :: else -> defer(object)
     fi
  fi
}

inline drain_stream(owner) {
  if
  :: stream[owner] == 0
  :: atomic { stream[owner] != 0 -> remove(recorded, stream[owner]) }
     atomic { shade(stream[owner]) }
     stream[owner] = 0
  fi
}

/* Whoever clears a recorded bit shades its object, be the bit a mutator's or the marker's own. */
inline shade_recorded() {
  atomic { bits = recorded; recorded = 0 }
  do
  :: atomic {
       bits != 0 ->
       next = (has(bits, 1) -> 1 : (has(bits, 2) -> 2 : 3));
       remove(bits, next); shade(next); next = 0
     }
  :: else -> break
  od
}

/* Recollection::drain() */
inline drain_recollection() {
  drain_stream(0);
  drain_stream(1);
  if
  :: !any_overflow
  :: atomic { any_overflow -> any_overflow = 0 }
     if
     :: !region_overflowed
     :: atomic { region_overflowed -> region_overflowed = BUG_FLAG_LOWERED_AFTER_BITS }
        shade_recorded();
        if :: BUG_FLAG_LOWERED_AFTER_BITS -> region_overflowed = 0 :: else fi
     fi
  fi
}

/* Marker::drain(). A scan may defer what it finds, whether that is marked or not. */
inline drain() {
  worked = 0;
  do
  :: drain_recollection();
     if :: stack == 0 && !has_deferred -> break :: else -> worked = 1 fi;
     do
     :: atomic { stack != 0 -> next = slot[stack]; stack = 0 }
        atomic { if :: shade(next) :: next != 0 -> defer(next) fi; next = 0 }
     :: atomic { stack == 0 && has_deferred -> has_deferred = 0 }
        if :: !BUG_DEFERRED_NOT_TAKEN -> shade_recorded() :: else fi
     :: else -> break
     od
  od
}

init {
  byte stack, next, bits; bit worked;
  atomic {
    read_bug_switch();
    slot[0] = 1; slot[1] = 2; slot[2] = 3;
    run mutator(0); run mutator(1)
  }
  /* run_cycle(), steps 1 to 3 */
  phase = recording; grace_period();
  marked = 0;
  phase = tracing; grace_period_unless(BUG_NO_GRACE_BEFORE_ROOTS);
  next = slot[0];
  atomic { shade(next); next = 0 }

  /* Step 4 */
  drain();
  do
  :: grace_period_unless(BUG_NO_GRACE_BEFORE_ENDING);
     drain();
     if :: !worked || BUG_ENDS_AFTER_ONE_ROUND -> break :: else fi
  od;

  /* Step 6 */
  phase = sweeping; grace_period();
  drain();
  atomic {
    assert(!worked);       /* invariant trace-is-complete */
    assert(recorded == 0); /* a bit left here would hide its object from the next trace */
    freed = 14 & ~marked;
    next = slot[0];
    assert(!has(freed, next) && !has(freed, slot[next]) && !has(freed, slot[slot[next]]))
  }
}
