include(${CMAKE_CURRENT_LIST_DIR}/../package/run.cmake)

# expect(regex...): each must match `output`, which run() has set.
function(expect)
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE ${last})
    if(NOT output MATCHES "${ARGV${index}}")
      message(FATAL_ERROR "Nothing matches\n  ${ARGV${index}}\nin this output:\n${output}")
    endif()
  endforeach()
endfunction()

# debug(program commands): runs gdb on those lines, and sets `output`.
function(debug program commands)
  file(WRITE ${SCRATCH}/commands.gdb "${commands}")
  run(gdb -batch -nx -iex "set debuginfod enabled off" -x ${SCRATCH}/commands.gdb ${program})
  return(PROPAGATE output)
endfunction()
