# A project that fetches Tandem, and checks that its own build is left as it was.
# fetch_test.cmake copies it, with the README's example.
cmake_minimum_required(VERSION 3.25)
project(fetcher LANGUAGES CXX)
set(BUILD_TESTING ON)  # for this project's tests, and not for Tandem's
set(CMAKE_CXX_VISIBILITY_PRESET hidden)  # Tandem's targets inherit these two
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

get_cmake_property(old_entries CACHE_VARIABLES)

include(FetchContent)
FetchContent_Declare(tandem GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(tandem)

add_executable(order_book order_book.cpp)
target_link_libraries(order_book PRIVATE tandem::tandem)

get_cmake_property(found PACKAGES_FOUND)
get_cmake_property(not_found PACKAGES_NOT_FOUND)
set(packages ${found} ${not_found})
list(REMOVE_ITEM packages Git PkgConfig Threads NOTFOUND)
if(packages)
  message(SEND_ERROR "Tandem looked for ${packages}")
endif()

# A search by pkg-config leaves such an entry, whether or not it finds anything.
get_cmake_property(searches CACHE_VARIABLES)
list(REMOVE_ITEM searches ${old_entries})
list(FILTER searches INCLUDE REGEX "_FOUND$")
list(FILTER searches EXCLUDE REGEX "^TANDEM_(URCU|TBB|ZLIB)_FOUND")
if(searches)
  message(SEND_ERROR "Tandem looked for more than the library needs: ${searches}")
endif()

foreach(setting CMAKE_BUILD_TYPE CMAKE_CXX_STANDARD CMAKE_CXX_FLAGS)
  if(${setting})
    message(SEND_ERROR "Tandem set its parent's ${setting} to ${${setting}}")
  endif()
endforeach()
if(EXISTS ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
  message(SEND_ERROR "Tandem configured its parent's CPack")
endif()
