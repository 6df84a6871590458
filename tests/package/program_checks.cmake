# What must hold for a program that links Tandem, however it got it.

# Sets `libraries` to the paths of all that `program` loads.
function(list_libraries program)
  run(ldd ${program})
  if(output MATCHES "not found")
    message(FATAL_ERROR "${program} lacks a library:\n${output}")
  endif()
  string(REGEX MATCHALL "=> /[^\n]+ \\(" libraries "${output}")
  list(TRANSFORM libraries REPLACE "^=> (.*) \\($" "\\1")
  return(PROPAGATE libraries)
endfunction()

# Sets `allocators` to those of `program` and its libraries that replace malloc or operator new.
function(list_allocators program)
  list_libraries(${program})
  list(FILTER libraries EXCLUDE REGEX "/lib(c|stdc[+][+])[.]so")
  set(allocators "")
  foreach(file IN LISTS program libraries)
    run(nm --dynamic --defined-only ${file})
    if("${output}\n" MATCHES " (malloc|calloc|realloc|free|_Zn[wa]m|_Zd[la]Pvm?)[@\n]")
      list(APPEND allocators ${file})
    endif()
  endforeach()
  return(PROPAGATE allocators)
endfunction()

# `program` is the README's example, and should take libtandem from under `directory`.
function(check_readme_example program directory)
  expect_output("^last price: 1000000$" ${program})

  list_allocators(${program})
  if(allocators)
    message(FATAL_ERROR "The host's allocator is replaced by ${allocators}")
  endif()

  list_libraries(${program})
  set(tandem ${libraries})
  list(FILTER tandem INCLUDE REGEX "/libtandem[.]so")
  cmake_path(IS_PREFIX directory "${tandem}" is_expected_copy)
  if(NOT is_expected_copy)
    message(FATAL_ERROR "${program} does not load libtandem from ${directory}: ${libraries}")
  endif()
  list(FILTER libraries EXCLUDE REGEX "/lib(tandem|urcu-[a-z]+|tbb|z|stdc[+][+]|gcc_s|m|c)[.]so")
  if(libraries)
    message(FATAL_ERROR "${program} loads what the library does not need: ${libraries}")
  endif()
endfunction()
