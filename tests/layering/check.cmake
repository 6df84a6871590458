# Fails on an include that points the wrong way.
# cmake -DROOT=... -P check.cmake
cmake_minimum_required(VERSION 3.25)

# A file may include from its own layer and from those before it.
set(layers
  arch
  collector/include collector/support collector/telemetry collector/workers collector/heap
  collector/mutators collector/spaces collector/trace collector/evacuate collector/checkpoint
  collector/lifetime collector/pacing collector/plans collector/runtime collector/inspect
  mutator_api
  collector/testing stress tests latency examples)

set(installed "^(collector|mutator_api)/include/")
set(public "${installed}tandem/[^/]+$")

# Sets `rank` and `layer` for a path below ROOT.
function(find_layer path)
  set(rank 0)
  foreach(candidate IN LISTS layers)
    if(path MATCHES "^${candidate}/")
      set(layer ${candidate})
      return(PROPAGATE rank layer)
    endif()
    math(EXPR rank "${rank} + 1")
  endforeach()
  message(FATAL_ERROR "${path} is in no layer; add its folder to tests/layering/check.cmake")
endfunction()

# Sets `header` to the path below ROOT that `name` means in `source`, or to "" if it is not ours.
function(resolve source name)
  cmake_path(GET source PARENT_PATH beside)
  foreach(base ${beside} . collector/include mutator_api/include)
    cmake_path(SET header NORMALIZE ${base}/${name})
    if(EXISTS ${ROOT}/${header} AND NOT IS_DIRECTORY ${ROOT}/${header})
      return(PROPAGATE header)
    endif()
  endforeach()
  set(header "" PARENT_SCOPE)
endfunction()

function(check_include source header)
  find_layer(${header})
  set(header_rank ${rank})
  set(header_layer ${layer})
  find_layer(${source})
  if(source MATCHES "^(arch|collector|mutator_api)/.*_test\\.cpp$")
    find_layer(collector/testing/)  # a unit test may use the public API
  endif()

  if(header_rank GREATER rank)
    message(SEND_ERROR "${source} includes ${header}: ${header_layer} is above ${layer}")
  elseif(source MATCHES "${installed}" AND NOT header MATCHES "${installed}")
    message(SEND_ERROR "${source} includes ${header}, which is not installed")
  elseif(layer MATCHES "^(latency|examples)$" AND NOT header_layer STREQUAL layer
         AND NOT header MATCHES "${public}"
         AND NOT (source MATCHES "^examples/cached/compare/" AND header_layer STREQUAL latency))
    message(SEND_ERROR "${source} includes ${header}, which is not public")
  endif()
endfunction()

set(folders ${layers})
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE found RELATIVE ${ROOT} ${ROOT}/${folder}/*.h ${ROOT}/${folder}/*.cpp)
  list(APPEND sources ${found})
endforeach()
if(NOT sources)
  message(FATAL_ERROR "There are no sources in ${ROOT}")
endif()

set(directive "^[ \t]*#[ \t]*include[ \t]*[<\"]([^>\"]+)")
foreach(source IN LISTS sources)
  find_layer(${source})
  file(STRINGS ${ROOT}/${source} lines REGEX "${directive}")
  foreach(line IN LISTS lines)
    if(line MATCHES "${directive}")
      resolve(${source} ${CMAKE_MATCH_1})
      if(header)
        check_include(${source} ${header})
      endif()
    endif()
  endforeach()
endforeach()
