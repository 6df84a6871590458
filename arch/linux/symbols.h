#pragma once

// The names of loaded functions, from the symbol tables in their files.

#include <cstdint>
#include <map>
#include <string>

#include "arch/linux/loader.h"

namespace tandem::detail::arch {

// Gives each address in `names` that lies in `code` the mangled name of its function. It gives none
// if the file lacks the symbol, cannot be read, or has been replaced since it was loaded.
void find_function_names(const LoadedCode& code, std::map<std::uintptr_t, std::string>& names);

}  // namespace tandem::detail::arch
