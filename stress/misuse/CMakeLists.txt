# The checked build, and what does not compile.

tandem_add_test(misuse_test SOURCES object_misuse_test.cpp pointer_misuse_test.cpp legal_use_test.cpp
                container_misuse_test.cpp port_misuse_test.cpp long_scope_misuse_test.cpp
                LIBRARIES tandem::checked)

if(NOT TANDEM_PLAIN_BUILD)
  return()
endif()

# The API's own tests are legal programs, so they must draw no report. A checked Scope does not
# rewind.
set(folders core containers weak_maps)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/mutator_api/\\0/*_test.cpp")
file(GLOB_RECURSE api_tests CONFIGURE_DEPENDS ${folders})
add_executable(checked_api_test ${api_tests}
               ${PROJECT_SOURCE_DIR}/mutator_api/freeze/frozen_fields_test.cpp)
target_include_directories(checked_api_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(checked_api_test PRIVATE -O0 -g0)
target_compile_definitions(checked_api_test PRIVATE TANDEM_CHECKED)
target_link_libraries(checked_api_test PRIVATE tandem_internal GTest::gmock GTest::gtest_main)
# clang-tidy sees these sources in tandem_test, and the checked headers in misuse_test.
set_target_properties(checked_api_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME checked_api_test COMMAND checked_api_test --gtest_brief=1 --gtest_filter=-*Rewind.*)
set_tests_properties(checked_api_test PROPERTIES TIMEOUT 300)

# One source in both modes. Without inlining, the order of linking decides which mode's copy of each
# inline function both halves get.
foreach(half checked unchecked)
  add_library(${half}_half OBJECT mixed_half.cpp)
  target_compile_options(${half}_half PRIVATE -O0 -g0 -fPIC)
  target_link_libraries(${half}_half PUBLIC tandem::tandem)
endforeach()
target_link_libraries(checked_half PRIVATE tandem::checked)
add_library(unchecked_plugin SHARED)
target_link_libraries(unchecked_plugin PRIVATE unchecked_half)

function(add_mixed_test name note)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120
    PASS_REGULAR_EXPRESSION "^tandem: note: [^\n]*${note}[^\n]*\nevery pairing works\n$")
endfunction()
add_mixed_test(mixed_checked_first "the main program" checked_half unchecked_half)
add_mixed_test(mixed_unchecked_first "the main program" unchecked_half checked_half)
add_mixed_test(mixed_with_plugin "libunchecked_plugin" checked_half unchecked_plugin)

find_program(TANDEM_CLANG clang++-19)
set(compilers ${CMAKE_CXX_COMPILER})
if(TANDEM_CLANG)
  list(APPEND compilers ${TANDEM_CLANG})
  list(REMOVE_DUPLICATES compilers)
endif()
foreach(compiler IN LISTS compilers)
  cmake_path(GET compiler FILENAME name)
  add_test(NAME refusals_by_${name}
           COMMAND ${CMAKE_COMMAND} -DCOMPILER=${compiler} -DROOT=${PROJECT_SOURCE_DIR}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/refusals_test.cmake)
endforeach()
