/* The marks of one region of the copying space. MarkWorker::consume() sets them by a load and a
 * store if the region is closed, while mutators mark the holes that they take, in
 * CopyingSpace::hand_out(). Space::sweep() opens the region again. A region of cells is marked
 * in the same way, with MarkSweepSpace::take_lines() in place of hand_out().
 * Checks: no mark is lost, and no hole is handed out that has an object in it. */
#include "common.inc"

#define BUG_OPEN_REGION_IS_MARKED_ALONE (bug == 1)
#define BUG_PARALLEL_MARKER_IS_ALONE (bug == 2)
#define BUG_PART_OF_LINE_IS_STORED (bug == 3)
#define BUG_CLOSED_BEFORE_HOLES_ARE_MARKED (bug == 4)
#define BUG_LISTED_REGION_STAYS_CLOSED (bug == 5)
#define BUG_SWEEP_TAKES_REGION_FROM_CARVER (bug == 6)

/* Two lines of two granules. Each set has a bit for each granule, and a line is one word of it. */
#define ALL 15
#define line_of(granules) ((granules & 3) != 0 -> 3 : 12)

mtype phase = idle;
byte marks;
byte holes = 14; /* those of the lines that are still open */
bit listed = 1;
bit closed;
bit is_parallel;
byte objects = 1; /* ghost: what the marker can come upon */
byte marked;      /* ghost: every mark that has been set in this cycle */

inline fetch_or(granules) { marks = marks | granules; marked = marked | granules }
inline store(line, word) {
  marks = (marks & ~line) | word; marked = marked | word;
  assert(marks == marked)
}

/* OpenRegions::put_back() */
inline put_back() {
  if
  :: holes == 0 -> closed = 1
  :: else -> closed = closed && BUG_LISTED_REGION_STAYS_CLOSED; listed = 1
  fi
}

proctype mutator(bit me) {
  bit is_live; byte taken;
  do
  :: atomic { enter_scope(); is_live = allocates_live(phase) }
     if
     :: atomic {
          listed -> listed = 0;
          if :: holes & 3 -> taken = holes & 3 :: holes & 12 -> taken = holes & 12 fi;
          assert((taken & objects) == 0);
          holes = holes & ~taken;
          if :: BUG_CLOSED_BEFORE_HOLES_ARE_MARKED && holes == 0 -> closed = 1 :: else fi
        }
        d_step {
          if
          :: !is_live
          :: is_live && (taken == line_of(taken) || BUG_PART_OF_LINE_IS_STORED) ->
             store(line_of(taken), taken)
          :: else -> fetch_or(taken)
          fi
        }
        put_back();
        d_step { objects = objects | taken; taken = 0 }
     :: skip
     fi;
     atomic { leave_scope(); is_live = 0 }
  od
}

inline pick_object(object) {
  if
  :: objects & 1 -> object = 1
  :: objects & 2 -> object = 2
  :: objects & 4 -> object = 4
  :: objects & 8 -> object = 8
  fi
}

/* Another worker of a parallel trace. */
proctype helper() {
  byte object;
end:
  do
  :: atomic { is_parallel && objects != 0 -> pick_object(object); fetch_or(object); object = 0 }
  od
}

/* For one object of a batch. Its region is looked at after its slot was read, perhaps on behalf of
 * a neighbour, and its mark is set some time later. */
inline consume() {
  atomic {
    pick_object(object);
    is_alone = (!is_parallel || BUG_PARALLEL_MARKER_IS_ALONE) &&
               (closed || BUG_OPEN_REGION_IS_MARKED_ALONE);
    if :: is_alone = 0 :: skip fi /* MarkWorker::shade() locks in any region */
  }
  if
  :: atomic { is_alone -> word = marks & line_of(object) } /* ObjectBit::try_set_alone() */
     d_step {
       if :: (word & object) == 0 -> store(line_of(object), (word | object)) :: else fi;
       word = 0; object = 0; is_alone = 0
     }
  :: d_step { !is_alone -> fetch_or(object); object = 0 }
  fi
}

init {
  byte object, word; bit is_alone;
  atomic { read_bug_switch(); run mutator(0); run mutator(1); run helper() }
  do
  :: phase = recording; grace_period();
     d_step { marks = 0; marked = 0 }
     phase = tracing; grace_period();
     if :: is_parallel = 1 :: skip fi;
     do :: consume() :: break od;
     atomic { is_parallel = 0; phase = sweeping }
     grace_period();
     objects = objects & marked;
     /* Space::take_each_region(). A region that is freed and taken again is all holes. */
     if
     :: atomic { closed || listed || BUG_SWEEP_TAKES_REGION_FROM_CARVER -> listed = 0 }
        closed = 1;
        if
        :: holes = ALL & ~marks; put_back()
        :: skip /* it is chosen to move, and stays closed */
        fi
     :: else
     fi;
     phase = idle
  od
}
