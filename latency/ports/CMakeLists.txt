# The programs that `tandem-latency ports` compares with their ports: see docs/ports.md.

# add_program(name full_size cpu_goal). tandem-latency carries both sources, to count the lines that
# differ.
function(add_program name full_size cpu_goal)
  string(APPEND programs "{\"${name}\", ${full_size}")
  foreach(form original ported)
    file(READ ${form}/${name}.cpp text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${form}/${name}.cpp)
    string(APPEND programs ",\n {${form}::${name}::run, R\"source(${text})source\"}")
  endforeach()
  set(programs "${programs}, ${cpu_goal}},\n" PARENT_SCOPE)
endfunction()

# The goal is 3 where nearly every object has an ordered destructor.
add_program(interpreter 16384 3)
add_program(json 131072 3)
add_program(graph 8192 1.5)
add_program(observers 131072 3)
add_program(order_book 1048576 1.5)
configure_file(programs.cpp.in programs.cpp @ONLY)

# Each all.cpp is a unit of its own, and defines FORM in its own way.
add_library(tandem_ported_programs STATIC original/all.cpp ported/all.cpp small_heap.cpp)
target_include_directories(tandem_ported_programs PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_ported_programs PUBLIC tandem::tandem)
set_target_properties(tandem_ported_programs PROPERTIES UNITY_BUILD OFF)

# None of this is timed, so it is compiled quickly.
add_library(tandem_latency_ports STATIC
  comparison.cpp line_diff.cpp report.cpp ${CMAKE_CURRENT_BINARY_DIR}/programs.cpp)
target_link_libraries(tandem_latency_ports
  PUBLIC tandem_latency_harness tandem_ported_programs
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(tandem_latency_ports PRIVATE -O0 -g1)

# The linker keeps the first copy of each template that it meets. The programs must come first, or
# they would call std::string as it was compiled, without optimisation, for the code around them.
target_link_options(tandem_latency_ports INTERFACE
  LINKER:--whole-archive $<TARGET_FILE:tandem_ported_programs> LINKER:--no-whole-archive)

if(TANDEM_TESTING)
  tandem_add_test(ports_test SOURCES comparison_test.cpp long_scopes_test.cpp
                  LIBRARIES tandem_latency_ports)
  target_compile_definitions(ports_test PRIVATE TANDEM_PLAIN_BUILD=$<BOOL:${TANDEM_PLAIN_BUILD}>)
  set_directory_properties(PROPERTIES LABELS any_page_size)
endif()
