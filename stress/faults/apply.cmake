# cmake -DFILE=trace/tracer.cpp -DFROM=... -DTO=... -P apply.cmake: copies one source of the
# collector, with the table's substitutions.

cmake_minimum_required(VERSION 3.25)

file(READ ${FROM} text)

function(substitute file old new)
  if(NOT file STREQUAL FILE)
    return()
  endif()
  string(FIND "${text}" "${old}" first)
  string(FIND "${text}" "${old}" last REVERSE)
  if(first EQUAL -1 OR NOT first EQUAL last)
    message(FATAL_ERROR "stress/faults/table.cmake needs this text exactly once in "
                        "collector/${FILE}; bring the table up to date:\n  ${old}")
  endif()
  string(REPLACE "${old}" "${new}" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

function(plant fault file old new)
  string(REPLACE PLANTED "(stress::selected_fault() == \"${fault}\")" new "${new}")
  string(REPLACE OLD "${old}" new "${new}")
  substitute(${file} "${old}" "${new}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/table.cmake)
file(WRITE ${TO} "${text}")
