# Every sub-directory with a CMakeLists.txt is part of the build. The harness is also a tool.
file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH directory)
  if(TANDEM_TESTING OR (TANDEM_BUILD_TOOLS AND directory STREQUAL "harness"))
    add_subdirectory(${directory})
  endif()
endforeach()
