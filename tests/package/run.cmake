# run(COMMAND...): fails unless it succeeds, and sets `output` to what it printed.
function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed OUTPUT_VARIABLE output
                  ERROR_VARIABLE errors OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "${ARGN}: ${failed}\n${output}\n${errors}")
  endif()
  return(PROPAGATE output)
endfunction()

# expect_output(PATTERN COMMAND...): as run(), and what it prints must match.
function(expect_output pattern)
  run(${ARGN})
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN} did not print '${pattern}':\n${output}")
  endif()
endfunction()
