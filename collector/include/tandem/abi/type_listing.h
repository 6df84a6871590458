#pragma once

// Lets the library know of each type that the program can make, even if it has made none.

#include <string_view>

#include "tandem/abi/version.h"

namespace tandem::detail {

// The library copies the name, as a program or a plug-in is loaded.
struct TypeListing {
  TypeListing(std::string_view name, bool is_array);
};

}  // namespace tandem::detail
