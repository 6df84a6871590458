# tandem-latency: see docs/latency.md.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(fmt REQUIRED IMPORTED_TARGET fmt)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(libgc REQUIRED IMPORTED_TARGET bdw-gc)

# All that runs no memory manager. It has its histograms from libtandem.
add_library(tandem_latency_harness STATIC
  measure/memcpy_time.cpp measure/probe.cpp
  measure/stall_meter.cpp measure/window.cpp
  workloads/bigmove.cpp workloads/catalog.cpp
  run/child.cpp run/crew.cpp run/schedule.cpp
  report/figures.cpp report/files.cpp report/goal_plot.cpp
  report/histograms.cpp report/json.cpp report/plot.cpp report/summary.cpp report/text.cpp)
target_include_directories(tandem_latency_harness PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_latency_harness
  PUBLIC tandem::tandem PkgConfig::fmt
  PRIVATE nlohmann_json::nlohmann_json)

# The peers' sources become strings in the program, which compiles them when it needs them.
file(GLOB peer_files CONFIGURE_DEPENDS peers/java/*.java peers/go/*.go)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${peer_files})
foreach(file IN LISTS peer_files)
  file(READ ${file} text)
  cmake_path(GET file FILENAME name)
  string(APPEND peer_sources "{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
configure_file(peers/sources.cpp.in peer_sources.cpp @ONLY)

# The table of goals, and the peers. None of it is timed, so it is compiled quickly, as one unit.
add_library(tandem_latency_comparison STATIC
  goals/campaign.cpp goals/judge.cpp goals/table.cpp
  peers/peers.cpp peers/program.cpp peers/protocol.cpp ${CMAKE_CURRENT_BINARY_DIR}/peer_sources.cpp)
target_link_libraries(tandem_latency_comparison PUBLIC tandem_latency_harness)
target_compile_options(tandem_latency_comparison PRIVATE -O0 -g1)

add_subdirectory(ports)

add_executable(tandem-latency
  command_line.cpp main.cpp settings.cpp
  managers/boehm.cpp managers/huge_page_arena.cpp managers/jemalloc.cpp
  managers/loaded_malloc.cpp managers/managers.cpp managers/movers.cpp
  managers/reclaimers.cpp managers/tandem.cpp)
target_link_libraries(tandem-latency PRIVATE
  tandem_latency_comparison tandem_latency_ports tandem::tandem CLI11::CLI11 PkgConfig::jemalloc
  PkgConfig::libgc PkgConfig::TANDEM_URCU ${CMAKE_DL_LIBS})

# These two are never timed, and optimising their libraries' templates is most of the build.
set_source_files_properties(command_line.cpp report/json.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")

file(RELATIVE_PATH library_directory ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tandem-latency PROPERTIES INSTALL_RPATH "$ORIGIN/${library_directory}")
install(TARGETS tandem-latency)

if(NOT TANDEM_TESTING)
  return()
endif()

tandem_add_test(latency_test
  SOURCES goals/goals_test.cpp measure/measure_test.cpp peers/peers_test.cpp report/report_test.cpp
          run/run_test.cpp
  LIBRARIES tandem_latency_comparison)

function(add_end_to_end_test name case)
  set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tandem-latency>)
  add_test(NAME Latency.${name}
           COMMAND ${CMAKE_COMMAND} "-DPROGRAM=${program}" -DCASE=${case} ${ARGN}
                   -DDIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/end_to_end/${name}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/end_to_end_test.cmake)
  set_tests_properties(Latency.${name} PROPERTIES TIMEOUT 300)
endfunction()

set(cases files failed_run bad_flags ports)
set(managers jemalloc shared_ptr tandem-moving tandem-generational tandem-non-moving blocking-copy)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Sanitizers hide stacks from a conservative collector, and hold back its signals.
  list(APPEND managers boehm)
endif()
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # TSan sees neither liburcu's barriers nor the lock in GCC 12's atomic<shared_ptr>, and takes the
  # mutexes that jemalloc makes anew after a fork to be still locked.
  list(APPEND managers atomic-shared_ptr liburcu jemalloc-huge)
endif()
if(TANDEM_PLAIN_BUILD)
  list(APPEND cases full_size_checksums goals missing_peers)
  list(APPEND managers mimalloc tcmalloc)
  foreach(peer zgc shenandoah shenandoah-gen g1 go)
    add_end_to_end_test(checksums_on_${peer} peer -DMANAGER=${peer})
    set_tests_properties(Latency.checksums_on_${peer}
                         PROPERTIES SKIP_REGULAR_EXPRESSION "${peer} is skipped")
  endforeach()
endif()
foreach(case IN LISTS cases)
  add_end_to_end_test(${case} ${case})
endforeach()
foreach(manager IN LISTS managers)
  add_end_to_end_test(every_workload_on_${manager} every_workload -DMANAGER=${manager})
endforeach()
