# libtandem: arch/, collector/ and the compiled part of mutator_api/.

# A parent project shares these names, and may use the bare ones for another flavour of RCU.
pkg_check_modules(TANDEM_URCU REQUIRED IMPORTED_TARGET liburcu-memb)
pkg_check_modules(TANDEM_TBB REQUIRED IMPORTED_TARGET tbb>=2021.5)
pkg_check_modules(TANDEM_ZLIB REQUIRED IMPORTED_TARGET zlib)
# These two are headers alone.
find_path(TANDEM_JSON_HEADERS nlohmann/json.hpp REQUIRED)
find_path(TANDEM_PROTOZERO_HEADERS protozero/pbf_builder.hpp REQUIRED)

file(GLOB_RECURSE TANDEM_SOURCES CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/arch/*.cpp ${PROJECT_SOURCE_DIR}/collector/*.cpp)
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/mutator_api/*.cpp)
list(FILTER api_sources EXCLUDE REGEX "/mutator_api/python/")  # a library of its own
list(APPEND TANDEM_SOURCES ${api_sources})
set(unit_tests ${TANDEM_SOURCES})
list(FILTER unit_tests INCLUDE REGEX "_test\\.cpp$")
list(FILTER TANDEM_SOURCES EXCLUDE REGEX "_test\\.cpp$")

set(version_header ${PROJECT_SOURCE_DIR}/collector/include/tandem/abi/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} definition REGEX "^#define TANDEM_ABI_VERSION ")
string(REGEX MATCH "[0-9]+" TANDEM_ABI_VERSION "${definition}")

# tandem_use_dependencies(name): what both the library's objects and its users need.
function(tandem_use_dependencies name)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/collector/include>
           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/mutator_api/include>)
  target_link_libraries(${name} PUBLIC Threads::Threads
                        PRIVATE PkgConfig::TANDEM_URCU PkgConfig::TANDEM_TBB PkgConfig::TANDEM_ZLIB)
endfunction()

# tandem_add_objects(name): compiles TANDEM_SOURCES.
function(tandem_add_objects name)
  add_library(${name} OBJECT ${TANDEM_SOURCES})
  tandem_use_dependencies(${name})
  # As one unit it builds in a quarter of the time, and its slow paths inline what they call.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                           POSITION_INDEPENDENT_CODE ON)
  # ThreadSanitizer must not see oneTBB's inline code: crew.cpp says why.
  set(crew ${TANDEM_SOURCES})
  list(FILTER crew INCLUDE REGEX "/crew\\.cpp$")
  set_source_files_properties(${crew} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                 COMPILE_OPTIONS -fno-sanitize=thread)
  if(TANDEM_TBB_VERSION VERSION_LESS 2021.6)  # where task_group::defer is still a preview
    set_source_files_properties(${crew} PROPERTIES
                                COMPILE_DEFINITIONS TBB_PREVIEW_TASK_GROUP_EXTENSIONS=1)
  endif()
  # The libraries for reports are slow to compile, so the rest is rebuilt without them.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/collector/telemetry/formats.cpp
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -g1)
  target_include_directories(${name} SYSTEM PRIVATE ${TANDEM_JSON_HEADERS} ${TANDEM_PROTOZERO_HEADERS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # Calls within the library are direct, and all are bound at load time, not inside a Scope.
  target_compile_options(${name} PRIVATE -fno-semantic-interposition -fno-plt
                                         -fvisibility-inlines-hidden -ftls-model=initial-exec)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Variant>:-O1>)  # see ./dev
endfunction()

# tandem_add_library(name objects): links them into a library that exports every symbol.
function(tandem_add_library name objects)
  add_library(${name} SHARED $<TARGET_OBJECTS:${objects}>)
  tandem_use_dependencies(${name})
  # It is never unloaded: threads that have used it call into it as they exit.
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,now LINKER:-z,nodelete)
endfunction()

# tandem_close_abi(name): gives a shipped library its soname, and hides all that the installed
# headers do not declare.
function(tandem_close_abi name)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports} SOVERSION ${TANDEM_ABI_VERSION}
                                           VERSION ${TANDEM_ABI_VERSION}.${PROJECT_VERSION})
endfunction()

tandem_add_objects(tandem_objects)

tandem_add_library(tandem tandem_objects)
tandem_close_abi(tandem)
add_library(tandem::tandem ALIAS tandem)

# The same code with nothing hidden, for tests that steer the collector or look inside it. A process
# must load only one of the two.
tandem_add_library(tandem_internal tandem_objects)
set_target_properties(tandem_internal PROPERTIES EXCLUDE_FROM_ALL ON)

# The same library, with the headers' checks for misuse turned on.
add_library(tandem_checked INTERFACE)
add_library(tandem::checked ALIAS tandem_checked)
set_target_properties(tandem_checked PROPERTIES EXPORT_NAME checked)
target_compile_definitions(tandem_checked INTERFACE TANDEM_CHECKED)
target_link_libraries(tandem_checked INTERFACE tandem)

if(unit_tests)
  tandem_add_test(tandem_test BY_MODE SOURCES ${unit_tests} LIBRARIES tandem_internal)
endif()

# For `./dev check`: the tests that it names, file by file, so that only what changed is compiled.
if(TANDEM_CHECK)
  find_package(GTest REQUIRED)
  add_executable(tandem_check ${TANDEM_CHECK})
  set_target_properties(tandem_check PROPERTIES UNITY_BUILD OFF)
  target_include_directories(tandem_check PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(tandem_check PRIVATE tandem_internal GTest::gmock GTest::gtest_main)
  add_dependencies(tandem_check tandem)  # to try small programs against
endif()
