# What every target of this project shares: warnings, and how a test program is made.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion
                    -Wold-style-cast -Wnon-virtual-dtor -Woverloaded-virtual
                    $<$<BOOL:${TANDEM_WARNINGS_AS_ERRORS}>:-Werror>)
# cmake/exports.map says what is hidden, and cannot export what a parent project's flags have hidden.
add_compile_options(-fvisibility=default)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage)  # it takes each included .cpp file for a header
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  set(TANDEM_TESTING ON)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

# A check that learns nothing from a sanitizer or an emulator is made only in a plain build.
if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(TANDEM_PLAIN_BUILD ON)
endif()

# tandem_add_test(name [BY_MODE] SOURCES ... [LIBRARIES ...]): a GoogleTest program, one CTest test a
# case. Under a sanitizer or an emulator a process takes longer to start than most cases run, so
# there BY_MODE makes one test of each of the modes in collector/testing/heap_fixture.h.
function(tandem_add_test name)
  if(NOT TANDEM_TESTING)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg BY_MODE "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # Debug information for GoogleTest's templates doubles the time to build a test.
  target_compile_options(${name} PRIVATE $<$<CONFIG:RelWithDebInfo>:-O1 -g1>)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(TANDEM_PLAIN_BUILD OR NOT arg_BY_MODE)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 120)
    return()
  endif()
  set(others "-")
  foreach(plan moving non_moving generational)
    foreach(mode ${plan} ${plan}_stress)
      add_filtered_test(${name} ${mode} "*/${mode}-Forked*")
      string(APPEND others "*/${mode}:")
    endforeach()
  endforeach()
  add_filtered_test(${name} others "${others}Seed/Simulation.*")
  # These only calculate, and take minutes under an emulator.
  add_filtered_test(${name} simulations "Seed/Simulation.*")
  set_tests_properties(${name}.simulations PROPERTIES LABELS any_page_size)
  # The sanitizers' runtimes are not safe against a fork() while other threads are in them, and a
  # process that has run hundreds of tests takes ten times as long to fork.
  add_filtered_test(${name} forks "Forked*")
endfunction()

function(add_filtered_test program name filter)
  add_test(NAME ${program}.${name} COMMAND ${program} --gtest_filter=${filter})
  set_tests_properties(${program}.${name} PROPERTIES TIMEOUT 600 COST 60
                       FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()
