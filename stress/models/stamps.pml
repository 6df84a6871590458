/* Grace periods: GracePeriods::wait() and await_answers(), against enter_scope(), answer() and
 * leave_section(). The collector replaces something that Scopes use, waits, and frees the old one.
 * Memory is weaker than on x86-64: stores wait in buffers that keep order only within one word, and
 * a Scope's access may complete long after it was made. Loads are not made early.
 * Mutators share nothing here, and each is fenced and read on its own, so one stands for all.
 * Checks: no access completes after the grace period that should have waited for it. */
#include "common.inc"

#define BUG_NO_FENCE (bug == 1)
#define BUG_LAST_ANSWER_COUNTS_AS_IDLE (bug == 2)
#define BUG_SEQUENCE_IS_NOT_READ_AGAIN (bug == 3)
#define BUG_ANSWER_IS_ONLY_A_RELEASE (bug == 4)
#define BUG_SEQUENCE_PUBLISHES_NOTHING (bug == 5)
#define BUG_STAMP_OPENS_AFTER_THE_CHECK (bug == 6)
#define BUG_CLOSE_IS_RELAXED (bug == 7)
#define BUG_FENCE_COMES_BEFORE_THE_QUESTION (bug == 8)

#define ROUNDS 3
#define SCOPES 3

byte sequence = 1;
bit is_open;
byte answer;
byte version; /* stands for the phase, or whatever else was stored before the grace period */
byte freed;   /* ghost: the versions below this are gone */

chan buffered_opens = [2 * SCOPES] of { bit };
byte buffered_answer; /* 0 if there is none */
byte unfinished;      /* the versions that the thread's incomplete accesses touch */
bit version_is_buffered;

#define thread_is_drained (len(buffered_opens) == 0 && buffered_answer == 0 && unfinished == 0)

inline complete_access(touched) {
  has(unfinished, touched) -> assert(touched >= freed); remove(unfinished, touched)
}

proctype memory() {
end:
  do
  :: buffered_opens ? is_open
  :: d_step { buffered_answer != 0 -> answer = buffered_answer; buffered_answer = 0 }
  :: d_step { version_is_buffered -> version++; version_is_buffered = 0 }
  :: d_step { complete_access(0) }
  :: d_step { complete_access(1) }
  :: d_step { complete_access(2) }
  od
}

/* The last version is never freed, so an access to it needs no record. */
inline access() { d_step { if :: seen < ROUNDS -> add(unfinished, seen) :: else fi; seen = 0 } }

proctype mutator(byte me) {
  byte answered, found, seen, scopes;
  do
  :: atomic { scopes < SCOPES -> scopes++; enter_scope() }
     if
     :: BUG_STAMP_OPENS_AFTER_THE_CHECK -> found = sequence; buffered_opens ! 1
     :: else -> buffered_opens ! 1; found = sequence
     fi;
     do
     :: found == answered -> break
     :: else ->
        d_step { thread_is_drained -> buffered_answer = found; answered = found }
        buffered_answer == 0 || BUG_ANSWER_IS_ONLY_A_RELEASE;
        if :: !BUG_SEQUENCE_IS_NOT_READ_AGAIN -> found = sequence :: else fi
     od;
     atomic { found = 0; seen = version }
     access();
     atomic { unfinished == 0 || BUG_CLOSE_IS_RELAXED -> buffered_opens ! 0; leave_scope() }
  :: else -> break
  od
}

/* Pager::report_slow_scopes() advances the sequence too, at any moment. */
proctype pager() { sequence++ }

/* membarrier: the caller's own fence, and then one in the thread, at some later moment. */
inline fence_all_threads() { !version_is_buffered; thread_is_drained }

inline await_answers() {
  if
  :: answer < last_asked + BUG_LAST_ANSWER_COUNTS_AS_IDLE
  :: else ->
     do
     :: answer >= asked -> break
     :: else ->
        if
        :: is_open
        :: else ->
           if
           :: has_fenced || BUG_NO_FENCE -> break
           :: else -> fence_all_threads(); has_fenced = 1
           fi
        fi
     od
  fi
}

init {
  byte asked, last_asked = 1;
  bit has_fenced;
  atomic { read_bug_switch(); run memory(); run mutator(0); run pager() }
  do
  :: atomic { freed < ROUNDS && !version_is_buffered -> version_is_buffered = 1 }
     if :: BUG_FENCE_COMES_BEFORE_THE_QUESTION -> fence_all_threads(); has_fenced = 1 :: else fi;
     d_step { !version_is_buffered || BUG_SEQUENCE_PUBLISHES_NOTHING -> sequence++; asked = sequence }
     if
     :: await_answers()
     :: fence_all_threads(); grace_period(); fence_all_threads() /* liburcu's */
     fi;
     atomic { last_asked = asked; asked = 0; has_fenced = 0; freed++ }
  :: freed == ROUNDS -> break
  od
}
