# tandem-saves: see docs/freezing.md.

find_package(CLI11 REQUIRED)

add_executable(tandem-saves main.cpp)
target_link_libraries(tandem-saves PRIVATE tandem_latency_harness tandem::tandem CLI11::CLI11)
# Its own code is never what takes the time, and optimising CLI11's templates is slow.
target_compile_options(tandem-saves PRIVATE -O0 -g1)

if(TANDEM_TESTING AND TANDEM_PLAIN_BUILD)  # it forks beside a running thread
  add_test(NAME Saves.each_is_measured
           COMMAND tandem-saves --mebibytes 16 --file ${CMAKE_CURRENT_BINARY_DIR}/state)
  set_tests_properties(Saves.each_is_measured PROPERTIES TIMEOUT 120)
endif()
