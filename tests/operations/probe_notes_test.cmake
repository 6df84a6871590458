# The library has exactly the probes that the manual lists, and one site for each.
# cmake -DROOT=... -DLIBRARY=... -P probe_notes_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

file(READ ${ROOT}/docs/operations.md manual)
string(REGEX MATCH "\n## Waits\n[^#]+" waits "${manual}")
string(REGEX MATCHALL "\n[|] `[a-z_]+`" waits "${waits}")
foreach(row IN LISTS waits)
  string(REGEX MATCH "[a-z_]+" wait "${row}")
  list(APPEND listed ${wait}_begin ${wait}_end)
endforeach()
string(REGEX MATCHALL "`phase_[a-z]+" phases "${manual}")
list(TRANSFORM phases REPLACE "`" "")
list(REMOVE_DUPLICATES phases)
list(APPEND listed ${phases})

run(readelf --notes ${LIBRARY})
expect("Provider: tandem")
string(REGEX MATCHALL "Provider: tandem\n +Name: [a-z_]+" noted "${output}")
list(TRANSFORM noted REPLACE ".* " "")

list(SORT listed)
list(SORT noted)
if(NOT noted STREQUAL listed)
  message(FATAL_ERROR "The library has\n  ${noted}\nand docs/operations.md lists\n  ${listed}")
endif()
