#pragma once

// What a census and a path call each type, and which such names the program has.

#include <string>
#include <string_view>

#include "tandem/abi/header.h"

namespace tandem::detail {

std::string display_name(const TypeInfo& type);

// Throws std::invalid_argument if the program can make no type of this name, but can make some of
// nearly this name. Any other name may be that of a type which is never made, or not loaded yet.
void refuse_misspelt_type(std::string_view name);

}  // namespace tandem::detail
