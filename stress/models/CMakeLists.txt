# Spin models of the protocols. Each must hold as written, and fail with each of its BUG_ switches.
if(NOT TANDEM_PLAIN_BUILD)
  return()
endif()
find_program(SPIN spin REQUIRED)

file(GLOB models CONFIGURE_DEPENDS *.pml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${models})
set(common ${CMAKE_CURRENT_SOURCE_DIR}/common.inc)

foreach(model IN LISTS models)
  cmake_path(GET model STEM name)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${directory})
  # Not a target of its own, so that no warning and no linter sees Spin's C.
  add_custom_command(OUTPUT ${directory}/pan DEPENDS ${model} ${common}
    COMMAND ${SPIN} -a ${model}
    COMMAND ${CMAKE_CXX_COMPILER} -x c -std=gnu11 -Og -w -DSAFETY -DNOFAIR -o pan pan.c
    WORKING_DIRECTORY ${directory} COMMENT "Building the verifier of ${name}.pml" VERBATIM)
  list(APPEND verifiers ${directory}/pan)
  set(search ${directory}/pan -n -m500000 -w21)

  # The verifier's exit status says nothing, and a search that was cut short also finds no errors.
  add_test(NAME Spin.${name} COMMAND ${search} WORKING_DIRECTORY ${directory})
  set_tests_properties(Spin.${name} PROPERTIES LABELS models TIMEOUT 300 ENVIRONMENT BUG=0
                       PASS_REGULAR_EXPRESSION "errors: 0"
                       FAIL_REGULAR_EXPRESSION "too small|not completed|out of memory")

  file(STRINGS ${model} switches REGEX "^#define BUG_")
  foreach(switch IN LISTS switches)
    if(NOT switch MATCHES "(BUG_[A-Z_]+) +\\(bug == ([0-9]+)\\)")
      message(FATAL_ERROR "${model}: write '${switch}' as '#define BUG_NAME (bug == NUMBER)'")
    endif()
    set(test Spin.${name}.${CMAKE_MATCH_1})
    add_test(NAME ${test} COMMAND ${search} WORKING_DIRECTORY ${directory})
    set_tests_properties(${test} PROPERTIES LABELS models TIMEOUT 300
                         ENVIRONMENT BUG=${CMAKE_MATCH_2}
                         PASS_REGULAR_EXPRESSION "pan:1: assertion violated")
  endforeach()
endforeach()

add_custom_target(tandem_spin_models ALL DEPENDS ${verifiers})
