# tandem-freezing: see docs/freezing.md.

add_executable(tandem-freezing main.cpp)
target_link_libraries(tandem-freezing PRIVATE tandem_latency_harness tandem::tandem)
