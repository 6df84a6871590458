cmake_minimum_required(VERSION 3.25)
project(tandem VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A concurrent real-time copying garbage collector")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
  option(BUILD_TESTING "Build the tests" ON)
endif()

option(TANDEM_BUILD_TOOLS "Build Tandem's programs" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Library.cmake)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

add_subdirectory(mutator_api/python)

if(TANDEM_BUILD_TOOLS)
  add_subdirectory(latency)
  add_subdirectory(examples/cached)
  # These benchmarks are not installed, so a build without the tests makes them only on request.
  if(NOT TANDEM_TESTING)
    set(on_request EXCLUDE_FROM_ALL)
  endif()
  foreach(benchmark destructors freezing growth polls quanta saves scaling)
    add_subdirectory(latency/${benchmark} ${on_request})
  endforeach()
endif()

# tandem-stress is a tool, and the rest of stress/ are tests.
if(TANDEM_BUILD_TOOLS OR TANDEM_TESTING)
  add_subdirectory(stress)
endif()

if(TANDEM_TESTING)
  add_subdirectory(tests)
endif()

# ./dev makes unity builds, and names the exceptions.
foreach(target IN LISTS TANDEM_NO_UNITY)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
endforeach()
