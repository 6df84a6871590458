# Installs, moves the tree, and builds and runs a program through find_package and pkg-config.
# cmake -DBUILD=... -DSCRATCH=... -DCXX=... -DGENERATOR=... -DLIBDIR=... -DVERSION=...
#       -P install_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/run.cmake)

set(consumer ${CMAKE_CURRENT_LIST_DIR}/consumer)
set(prefix ${SCRATCH}/moved)
file(REMOVE_RECURSE ${SCRATCH})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${SCRATCH}/installed)
file(RENAME ${SCRATCH}/installed ${prefix})

run(${CMAKE_COMMAND} -G ${GENERATOR} -S ${consumer} -B ${SCRATCH}/cmake -DCMAKE_CXX_COMPILER=${CXX}
    -DCMAKE_PREFIX_PATH=${prefix} -DWANTED_VERSION=${VERSION})
run(${CMAKE_COMMAND} --build ${SCRATCH}/cmake)

set(ENV{PKG_CONFIG_LIBDIR} ${prefix}/${LIBDIR}/pkgconfig)
run(pkg-config --cflags --libs "tandem = ${VERSION}")
separate_arguments(flags UNIX_COMMAND "${output}")
run(${CXX} -std=c++20 ${consumer}/main.cpp ${flags} -Wl,-rpath,${prefix}/${LIBDIR}
    -o ${SCRATCH}/consumer)

foreach(program ${SCRATCH}/cmake/consumer ${SCRATCH}/consumer)
  run(${program})
  run(ldd ${program})
  string(FIND "${output}" "=> ${prefix}/" installed_library)
  if(installed_library EQUAL -1)
    message(FATAL_ERROR "${program} does not load the installed library:\n${output}")
  endif()
  string(REGEX MATCHALL "\t[^ ]+ =>" libraries "${output}")
  list(FILTER libraries EXCLUDE REGEX "lib(tandem|urcu-[a-z]+|stdc[+][+]|gcc_s|m|c)[.]so")
  if(libraries)
    message(FATAL_ERROR "${program} loads more than Tandem, liburcu and the runtime:\n${output}")
  endif()
endforeach()

file(GLOB tools ${prefix}/bin/*)
foreach(tool IN LISTS tools)
  run(${tool} --help)
endforeach()
