# cmake -DPROGRAM=... -DSCRATCH=... -P probes_fire_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

set(commands "break main\nrun\n")
foreach(probe compact_begin cycle_begin phase_recording phase_tracing phase_sweeping phase_idle
        phase_closed grace_period_begin grace_period_end cycle_end compact_end)
  set(argument 0)
  if(probe MATCHES "_end$")
    set(argument $_probe_arg0)
  endif()
  string(APPEND commands "break -probe-stap tandem:${probe}\ncommands\nsilent\n"
                         "printf \"<${probe} %ld>\", ${argument}\ncontinue\nend\n")
endforeach()
debug(${PROGRAM} "${commands}continue\n")

expect("<compact_begin 0>.*<cycle_begin 0><phase_recording 0><grace_period_begin 0>"
       "<grace_period_end [1-9][0-9]*><phase_tracing 0>.*<phase_sweeping 0>.*<phase_idle 0>"
       "<cycle_end [1-9][0-9]*>.*<compact_end [1-9][0-9]*>.*<phase_closed 0>")
