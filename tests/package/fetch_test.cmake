# Builds and runs the README's example in a project that gets Tandem through FetchContent.
# cmake -DROOT=... -DCXX=... -DGENERATOR=... -P fetch_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/run.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/program_checks.cmake)

run(mktemp --directory --tmpdir tandem-fetch.XXXXXX)
set(scratch ${output})  # kept if the test fails

# The checkout may have changes, or no history, so the test makes a repository of its own. A git
# hook that runs the tests sets variables which would lead these commands to the checkout's.
run(git rev-parse --local-env-vars)
string(REPLACE "\n" ";" git_variables "${output}")
foreach(variable IN LISTS git_variables)
  unset(ENV{${variable}})
endforeach()
set(ENV{GIT_CONFIG_GLOBAL} /dev/null)

set(sources CMakeLists.txt arch cmake collector examples latency mutator_api stress tests)
list(TRANSFORM sources PREPEND ${ROOT}/)
file(COPY ${sources} DESTINATION ${scratch}/repository)
set(git git -C ${scratch}/repository -c user.name=test -c user.email=)
run(${git} init --initial-branch=main)
run(${git} add --all)
run(${git} commit --message=Sources)

file(COPY ${CMAKE_CURRENT_LIST_DIR}/fetcher/ ${ROOT}/examples/order_book.cpp
     DESTINATION ${scratch}/fetcher)
set(build ${scratch}/build)
# With no build type and as one unit, which is the quickest to compile.
unset(ENV{CMAKE_BUILD_TYPE})
unset(ENV{CXXFLAGS})
run(${CMAKE_COMMAND} -G ${GENERATOR} -S ${scratch}/fetcher -B ${build} -DCMAKE_CXX_COMPILER=${CXX}
    -DREPOSITORY=file://${scratch}/repository -DCMAKE_UNITY_BUILD=ON
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)

file(STRINGS ${build}/compile_commands.json command REGEX "\"command\":.*/order_book[.]dir/")
string(REGEX REPLACE " -fvisibility[^ ]*" "" command "${command}")  # the parent's own
if(NOT command MATCHES " -std=" OR command MATCHES " -[WfOgD]")
  message(FATAL_ERROR "The parent should get only C++20 and the headers from Tandem: ${command}")
endif()

run(${CMAKE_COMMAND} --build ${build} --parallel 1)
check_readme_example(${build}/order_book ${build})
file(REMOVE_RECURSE ${scratch})
