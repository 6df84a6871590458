/* A table of handles shrinks while two threads take its blocks and give them back:
 * collector/mutators/handle_pool.cpp. A block stands for all its handles, and a list for any order.
 * Checks: no block is lost, dealt out twice or released in use; and a thread that finds none has
 * missed no more than one run that the collector holds, and what other threads are passing on. */
#include "common.inc"

#define BUG_THREADS_SKIP_UNLISTED (bug == 1)
#define BUG_LIST_IS_READ_ONCE (bug == 2)
#define BUG_RUN_HAS_NO_LIMIT (bug == 3)
#define BUG_ONE_BLOCK_CLAIMS_ITS_PAGE (bug == 4)
#define BUG_CLAIM_IS_NOT_ATOMIC (bug == 5)
#define BUG_KEPT_PAGE_IS_NOT_LISTED (bug == 6)

#define BLOCKS 6
#define ALL 63
#define PAGES 3
#define blocks_of(page) (3 << (2 * (page)))
#define count(set) (has(set, 0) + has(set, 1) + has(set, 2) + has(set, 3) + has(set, 4) + has(set, 5))
#define LONGEST_RUN 1
#define TURNS 1

/* Sets of blocks. */
byte listed, unlisted, released, in_use;
byte kept;       /* in use from start to end */
byte touched[2]; /* ghost: what the other thread has had since this one began to search */
byte passing;    /* ghost: what a thread is moving from a released page to the list */

inline take_any(set, into) {
  if
  :: has(set, 0) -> into = 1
  :: has(set, 1) -> into = 2
  :: has(set, 2) -> into = 4
  :: has(set, 3) -> into = 8
  :: has(set, 4) -> into = 16
  :: has(set, 5) -> into = 32
  :: else
  fi;
  set = set & ~into
}

inline try_block_from(set) {
  atomic {
    if
    :: block == 0 ->
       take_any(set, block);
       assert((block & (in_use | released)) == 0);
       in_use = in_use | block; touched[1 - me] = touched[1 - me] | block
    :: else
    fi
  }
}

/* take_with_free_handles(). */
inline search() {
  atomic { touched[me] = in_use | passing }
  try_block_from(listed);
  if :: !BUG_THREADS_SKIP_UNLISTED -> try_block_from(unlisted) :: else fi;
  if :: !BUG_LIST_IS_READ_ONCE -> try_block_from(listed) :: else fi
}

/* take_block(), and later give_back(). */
proctype mutator(bit me) {
  byte block, page, turns;
  do
  :: turns < TURNS ->
     search();
     if
     :: block != 0 ->
        atomic { in_use = in_use & ~block; listed = listed | block; block = 0; turns++ }
     :: else ->
        atomic { /* try_reuse_page() */
          page = released & -released; page = page | (page << 1); released = released & ~page;
          passing = passing | page; touched[1 - me] = touched[1 - me] | page;
          if
          :: page == 0 -> assert(count(ALL & ~kept & ~touched[me]) <= 2 * LONGEST_RUN); turns++
          :: else
          fi
        }
        atomic { listed = listed | page; passing = passing & ~page; page = 0 }
     fi
  :: else -> break
  od
}

inline release_run() {
  atomic {
    assert((run_blocks & (in_use | listed | unlisted)) == 0);
    released = released | run_blocks; run_blocks = 0
  }
}

inline claim(index) {
  if
  :: BUG_CLAIM_IS_NOT_ATOMIC -> block = unlisted & bit_of(index)
  :: else -> skip
  fi;
  atomic {
    block = (BUG_CLAIM_IS_NOT_ATOMIC -> block : unlisted & bit_of(index));
    unlisted = unlisted & ~block; withheld = withheld | block; block = 0
  }
}

/* shrink(). */
init {
  byte block, page, most = BLOCKS, withheld, run_blocks;
  atomic {
    read_bug_switch();
    if :: kept = 0 :: kept = 1 :: kept = 21 fi;
    in_use = kept; listed = ALL & ~kept;
    run mutator(0); run mutator(1)
  }
  do /* unlist_all() */
  :: atomic { most != 0 && listed != 0 -> most--; take_any(listed, block) }
     atomic { unlisted = unlisted | block; block = 0 }
  :: else -> break
  od;
  do
  :: page < PAGES ->
     if :: count(run_blocks) == 2 * LONGEST_RUN && !BUG_RUN_HAS_NO_LIMIT -> release_run() :: else fi;
     claim(2 * page); claim(2 * page + 1); /* withhold_if_unused() */
     atomic {
       if
       :: withheld == blocks_of(page) || (withheld != 0 && BUG_ONE_BLOCK_CLAIMS_ITS_PAGE) ->
          run_blocks = run_blocks | blocks_of(page)
       :: else -> listed = listed | (BUG_KEPT_PAGE_IS_NOT_LISTED -> 0 : withheld)
       fi;
       withheld = 0; page++
     }
  :: else -> break
  od;
  release_run();
  _nr_pr == 1;
  assert(unlisted == 0 && (listed | released | kept) == ALL && (listed & released) == 0)
}
