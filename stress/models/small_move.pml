/* A small object is moved while two mutators load, write and pin it: collector/evacuate/.
 * Check: no plain pointer, and no Pin, ever leads to the old copy of an object that has moved.
 *
 * The mutators run for ever, and the collector tries any number of rounds. */
#include "common.inc"

#define BUG_LOAD_DOES_NOT_HOLD (bug == 1)
#define BUG_NO_GRACE_AFTER_ARMING (bug == 2)
#define BUG_NO_GRACE_AFTER_CLEARING_HOLDS (bug == 3)
#define BUG_FORWARDING_IS_A_STORE (bug == 4)
#define BUG_PINS_READ_ONLY_ONCE (bug == 5)
#define BUG_PIN_GIVES_NO_HOLD (bug == 6)

#define OLD 1
#define NEW 2
mtype = { forwarded, held, untouched };

mtype header = untouched; /* the old copy's */
bit flagged;              /* its region's evacuation flag, and evacuation_flags_in_use */
byte pin[2];              /* a handle for each mutator */
byte borrowed;            /* ghost: Pins that the other mutator is calling get() on */
bit written_since_copy;   /* ghost */

/* Slot::load_barrier() and hold_or_forward(). healing.pml has the slot. */
inline load_barrier(address) {
  if
  :: address == OLD && flagged ->
     atomic {
       if
       :: header == forwarded -> address = NEW
       :: header == untouched && !BUG_LOAD_DOES_NOT_HOLD -> header = held
       :: else
       fi
     }
  :: else
  fi
}

inline write(address) {
  assert((address == NEW) == (header == forwarded));
  written_since_copy = 1
}

proctype mutator(bit me) {
  byte pointer, loaded;
  do
  :: atomic { pin[me] != 0 -> write(pin[me]) }
  :: atomic { pin[me] != 0 && !has(borrowed, me) -> pin[me] = 0 }
  :: enter_scope();
     do
     :: pointer = OLD; load_barrier(pointer)
     :: atomic { pointer != 0 -> write(pointer) }
     :: atomic { pointer != 0 && pin[me] == 0 -> pin[me] = pointer; loaded = pointer } /* Pin() */
        load_barrier(loaded); loaded = 0
     :: atomic { pin[1 - me] != 0 -> add(borrowed, 1 - me); pointer = pin[1 - me] } /* Pin::get() */
        if :: !BUG_PIN_GIVES_NO_HOLD -> loaded = pointer; load_barrier(loaded) :: else fi;
        atomic { remove(borrowed, 1 - me); loaded = 0 }
     :: atomic { pin[me] != 0 -> loaded = pin[me] } /* unpin() */
        load_barrier(loaded);
        atomic { !has(borrowed, me) -> pin[me] = 0; loaded = 0 }
     :: atomic { leave_scope(); pointer = 0 } break
     od
  od
}

inline hold_if_pinned(handle) { if :: pin[handle] == OLD -> header = held :: else fi }

/* Evacuator::evacuate() */
init {
  bit is_first_round = 1;
  atomic { read_bug_switch(); run mutator(0); run mutator(1) }
  flagged = 1;
  grace_period_unless(BUG_NO_GRACE_AFTER_ARMING);
  do
  :: if
     :: is_first_round || !BUG_PINS_READ_ONLY_ONCE -> hold_if_pinned(0); hold_if_pinned(1)
     :: else
     fi;
     if
     :: header == untouched ->
        written_since_copy = 0; /* the copy */
        atomic {
          if
          :: header == untouched || BUG_FORWARDING_IS_A_STORE ->
             assert(!written_since_copy); header = forwarded; break
          :: else
          fi
        }
     :: else
     fi;
     atomic { header = untouched; is_first_round = 0 }
     grace_period_unless(BUG_NO_GRACE_AFTER_CLEARING_HOLDS)
  od
}
