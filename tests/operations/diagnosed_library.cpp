// The half of diagnosed.cpp that is a shared library.

#include "tandem/tandem.h"

[[gnu::noinline]] void keep_in_library(tandem::Root<tandem::Array<char>>& root) {
  const tandem::Scope scope;
  root = tandem::make_array<char>(8 << 20);
}
