# Reads CTest's LastTest.log, and prints the start of each GoogleTest case that failed or never
# ended. One CTest test may hold hundreds of cases, whose output would bury it.

function end_case(has_failed) {
  if (has_failed) failed = failed text
  text = ""
  lines = 0
}

/^\[ RUN      \] /             { end_case(0); text = $0 "\n"; lines = 1; next }
/^\[(       OK|  SKIPPED) \] / { end_case(0) }
/^<end of output>/             { end_case(1) }
lines > 0 && lines++ < 12      { text = text substr($0, 1, 200) "\n" }
/^\[  FAILED  \] /             { end_case(1) }

# A test that passes may have run cases that are meant to fail, so its verdict decides.
/^Test Failed/          { printf "%s", failed }
/^Test (Failed|Passed)/ { failed = "" }
