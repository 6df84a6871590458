#pragma once

#include "tandem/options.h"

namespace tandem::detail {

// Overrides `options` from the TANDEM_* variables. Throws std::invalid_argument for bad syntax.
void apply_environment(Options& options);

}  // namespace tandem::detail
