# The README's first C++ block is a program that the tests build and run.
# cmake -DROOT=... -P readme_test.cmake
cmake_minimum_required(VERSION 3.25)

file(READ ${ROOT}/README.md readme)
file(READ ${ROOT}/docs/examples/order_book.cpp example)
string(FIND "${readme}" "```cpp\n" first_block)
string(FIND "${readme}" "```cpp\n${example}```" example_block)
if(first_block EQUAL -1 OR NOT example_block EQUAL first_block)
  message(FATAL_ERROR "The first ```cpp block of README.md is not docs/examples/order_book.cpp")
endif()
