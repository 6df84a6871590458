/* Two workers of one marker defer objects and take them back: collector/trace/deferred_objects.h.
 * Check: each object that was deferred is taken, or else its region is left flagged and counted.
 *
 * There is one region of two lines, and a line is a set of objects. Every access to the flag and
 * the bits is sequentially consistent, so Spin's interleavings are all that can happen. */
#include "common.inc"

#define BUG_FLAG_TESTED_BEFORE_BIT (bug == 1)
#define BUG_FLAG_LOWERED_AFTER_BITS (bug == 2)
#define BUG_REST_NOT_FLAGGED (bug == 3)
#define BUG_LINE_CLEARED_BY_A_STORE (bug == 4)
#define BUG_FLAG_COUNTED_TWICE (bug == 5)

byte lines[2];
bit is_flagged;
short flagged_regions;
byte deferred, taken; /* ghosts */

/* DeferredObjects::flag() */
inline flag() {
  if
  :: is_flagged
  :: !is_flagged ->
     atomic { was_flagged = is_flagged; is_flagged = 1 }
     if :: !was_flagged || BUG_FLAG_COUNTED_TWICE -> flagged_regions++ :: else fi
  fi
}

/* DeferredObjects::add() */
inline defer(line, object) {
  if :: BUG_FLAG_TESTED_BEFORE_BIT -> flag() :: else fi;
  atomic { add(lines[line], object); add(deferred, object) }
  if :: !BUG_FLAG_TESTED_BEFORE_BIT -> flag() :: else fi
}

/* DeferredObjects::take_line() */
inline take_line(line) {
  bits = lines[line];
  if
  :: bits == 0
  :: else -> atomic {
       bits = (BUG_LINE_CLEARED_BY_A_STORE -> bits : lines[line]);
       lines[line] = 0; taken = taken | bits; bits = 0
     }
  fi
}

/* MarkWorker::take_deferred(). Its stack may be full after the first line. */
inline take_region() {
  if
  :: !is_flagged
  :: atomic { is_flagged -> is_flagged = BUG_FLAG_LOWERED_AFTER_BITS }
     flagged_regions--;
     take_line(0);
     if :: take_line(1) :: BUG_REST_NOT_FLAGGED :: flag() fi;
     if :: BUG_FLAG_LOWERED_AFTER_BITS -> is_flagged = 0 :: else fi
  fi
}

proctype worker(bit me) {
  byte bits; bit was_flagged;
  defer(me, 1 + me);
  take_region();
  defer(1 - me, 3 + me);
  take_region()
}

init {
  atomic { read_bug_switch(); run worker(0); run worker(1) }
  _nr_pr == 1;
  assert(deferred == (taken | lines[0] | lines[1]));
  assert(is_flagged || (lines[0] | lines[1]) == 0);
  assert(flagged_regions == is_flagged || BUG_FLAG_LOWERED_AFTER_BITS)
}
