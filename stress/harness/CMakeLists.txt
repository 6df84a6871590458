# tandem-stress: see docs/design/stress.md.

find_package(CLI11 REQUIRED)

# Objects, so that each family's file adds itself, and so that stress/faults can link them again.
file(GLOB sources CONFIGURE_DEPENDS *.cpp families/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(tandem_stress_objects OBJECT ${sources})
target_include_directories(tandem_stress_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_stress_objects PRIVATE tandem_internal CLI11::CLI11)
target_compile_options(tandem_stress_objects PRIVATE $<$<CONFIG:RelWithDebInfo>:-g1>)
# It runs once, and optimising CLI11's templates would be a third of the build.
set_source_files_properties(request.cpp PROPERTIES COMPILE_OPTIONS -O0)

# It looks inside the collector, which the installed library hides, so it holds that code itself.
add_executable(tandem-stress $<TARGET_OBJECTS:tandem_stress_objects>)
target_link_libraries(tandem-stress PRIVATE tandem_objects ${CMAKE_DL_LIBS})
install(TARGETS tandem-stress)

if(NOT TANDEM_TESTING)
  return()
endif()

tandem_add_test(stress_test SOURCES drift_test.cpp drift.cpp)
if(TANDEM_PLAIN_BUILD)  # a sanitizer has its own malloc, and an emulator its own RSS
  target_sources(stress_test PRIVATE resident_memory_test.cpp)
endif()

function(add_stress_test name)
  add_test(NAME Stress.${name} COMMAND tandem-stress ${ARGN})
  set_tests_properties(Stress.${name} PROPERTIES TIMEOUT 300)
endfunction()

add_stress_test(every_kind_of_heap --duration 2s --failing-mmap)
add_stress_test(one_thread --duration 1ms --threads 1 --workers 1)
add_stress_test(64_threads --duration 1ms --threads 64 --stress on --workers 3)
# Three of the points are reached only when a stream is full. Under a sanitizer or an emulator the
# rarest ones take a minute to come up, so there the runs only take their time.
if(TANDEM_PLAIN_BUILD)
  set(cover --cover)
endif()
add_stress_test(delays --duration 3s --delays ${cover} --stress on --workers 3)
add_stress_test(freezes --duration 3s --delays --freeze ${cover} --stress on --threads 3
                --workers 3)
set_tests_properties(Stress.one_thread Stress.64_threads Stress.delays Stress.freezes
                     PROPERTIES LABELS any_page_size)

add_stress_test(refuses_a_duration_without_a_unit --soak 8)
set_tests_properties(Stress.refuses_a_duration_without_a_unit PROPERTIES
                     PASS_REGULAR_EXPRESSION "--soak: Missing mandatory unit")
