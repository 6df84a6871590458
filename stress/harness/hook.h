#pragma once

// What happens at the collector's named points: events, delays, freezing and the heap verifier.

#include <cstddef>

#include "stress/harness/freezer.h"

namespace tandem::stress {

// Before the first Heap.
void install_hook();

PointSet points_reached();

// Whether the calling thread is in the heap verifier, and not in the marker.
bool is_verifying();

// What Tandem holds outside its regions.
std::size_t metadata_bytes();

}  // namespace tandem::stress
