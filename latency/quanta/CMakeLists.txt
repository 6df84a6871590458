# tandem-quanta: see docs/design/benchmark.md.

add_executable(tandem-quanta main.cpp)
target_link_libraries(tandem-quanta PRIVATE tandem_latency_harness tandem::tandem)
