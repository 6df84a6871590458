# pprof and gnuplot read what diagnosed.cpp writes.
# cmake -DPROGRAM=... -DSCRATCH=... -P diagnosis_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

file(REMOVE_RECURSE ${SCRATCH})
file(MAKE_DIRECTORY ${SCRATCH})
run(${PROGRAM} ${SCRATCH})

set(pprof go tool pprof -top -unit=MB)
set(before "\n *")
set(between "[0-9.]*MB[^\n]* ")
run(${pprof} -hide=^tandem:: ${SCRATCH}/heap.pb.gz)
expect("Type: inuse_space" "Build ID: [0-9a-f]+" "the rewind"
       "${before}(7\\.[3-9]|8MB|8\\.[0-7])[0-9]*(MB)? [^\n]* keep_in_program"
       "${before}8MB [^\n]* keep_in_library" "100%  main")
if(output MATCHES drop_in_program)
  message(FATAL_ERROR "What is dead is said to be in use:\n${output}")
endif()

run(${pprof} -hide=^tandem:: -sample_index=alloc_space ${SCRATCH}/heap.pb.gz)
expect("${before}(1[4-7])${between}drop_in_program")

foreach(plot requests no_requests)
  execute_process(COMMAND gnuplot INPUT_FILE ${SCRATCH}/${plot}.gp OUTPUT_FILE ${SCRATCH}/${plot}.png
                  ERROR_VARIABLE warnings COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${SCRATCH}/${plot}.png signature OFFSET 1 LIMIT 3 HEX)
  if(NOT signature STREQUAL "504e47" OR warnings MATCHES "line [0-9]+")
    message(FATAL_ERROR "gnuplot did not draw ${plot}.gp cleanly: ${warnings}")
  endif()
endforeach()
