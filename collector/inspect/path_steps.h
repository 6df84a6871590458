#pragma once

// Turns a chain of references into the steps of a Path, in the terms of the user's program.

#include <span>

#include "collector/inspect/heap_walk.h"
#include "tandem/census.h"

namespace tandem::detail {

// In the errand that walked. The first edge is from a handle, and each other is from the object of
// the one before.
Path steps_along(std::span<const WalkEdge> edges);

}  // namespace tandem::detail
