# tandem::python, the Bridge's adapter for an embedded CPython: see docs/foreign-heaps.md.

# The system's libpython is built for neither a sanitizer nor another CPU. A parent project
# gets the adapter only if it asks.
if(TANDEM_PLAIN_BUILD AND (PROJECT_IS_TOP_LEVEL OR TANDEM_PYTHON))
  pkg_check_modules(PYTHON QUIET python3-embed>=3.11 python3-embed<3.15)
endif()
option(TANDEM_PYTHON "Build the adapter for CPython" ${PYTHON_FOUND})
if(NOT TANDEM_PYTHON OR NOT TANDEM_PLAIN_BUILD)
  return()
endif()
if(NOT PYTHON_FOUND)
  message(FATAL_ERROR "TANDEM_PYTHON needs python3-embed 3.11 to 3.14: install python3-dev")
endif()

add_library(tandem_python SHARED interpreter.cpp stub_type.cpp)
add_library(tandem::python ALIAS tandem_python)
set_target_properties(tandem_python PROPERTIES EXPORT_NAME python INSTALL_RPATH $ORIGIN)
tandem_close_abi(tandem_python)
target_include_directories(tandem_python
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(tandem_python SYSTEM PUBLIC ${PYTHON_INCLUDE_DIRS})
target_link_libraries(tandem_python PUBLIC tandem ${PYTHON_LINK_LIBRARIES})

install(TARGETS tandem_python EXPORT tandem)
install(DIRECTORY include/ TYPE INCLUDE)

if(TANDEM_TESTING)
  tandem_add_test(python_test SOURCES interpreter_test.cpp LIBRARIES tandem::python)
  # As a checked program, so that the Bridge's inline code is tested in that build too.
  add_executable(example_python_buttons ${PROJECT_SOURCE_DIR}/examples/python/buttons.cpp)
  target_link_libraries(example_python_buttons PRIVATE tandem::python tandem::checked)
  add_test(NAME Examples.python_buttons COMMAND example_python_buttons)
  set_tests_properties(Examples.python_buttons PROPERTIES TIMEOUT 120)
  add_test(NAME Python.UnsupportedBuildsAreRefused
           COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DCXX=${CMAKE_CXX_COMPILER}
                   -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/refusals
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/refusal_test.cmake)
endif()
