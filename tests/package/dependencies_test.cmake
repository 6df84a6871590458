# Configures the library alone where CMake and pkg-config can find only its own five dependencies.
# cmake -DROOT=... -DSCRATCH=... -DCXX=... -DGENERATOR=... -P dependencies_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/run.cmake)

file(REMOVE_RECURSE ${SCRATCH})
foreach(library liburcu-memb tbb zlib)
  run(pkg-config --variable=pcfiledir ${library})
  file(COPY ${output}/${library}.pc DESTINATION ${SCRATCH}/pkgconfig)
endforeach()
file(COPY /usr/include/nlohmann/json.hpp DESTINATION ${SCRATCH}/root/usr/include/nlohmann)
file(COPY /usr/include/protozero DESTINATION ${SCRATCH}/root/usr/include)
set(ENV{PKG_CONFIG_LIBDIR} ${SCRATCH}/pkgconfig)
unset(ENV{PKG_CONFIG_PATH})

run(${CMAKE_COMMAND} -G ${GENERATOR} -S ${ROOT} -B ${SCRATCH}/build -DCMAKE_CXX_COMPILER=${CXX}
    -DBUILD_TESTING=OFF -DTANDEM_BUILD_TOOLS=OFF -DCMAKE_FIND_ROOT_PATH=${SCRATCH}/root
    -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER)
