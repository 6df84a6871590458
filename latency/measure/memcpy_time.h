#pragma once

#include <cstddef>

#include "latency/measure/nanos.h"

namespace tandem::latency {

// The time of one memcpy from resident memory into huge pages that have not been touched. That is
// what a body moves into when compact() has given all free memory back.
Nanos time_memcpy(std::size_t bytes);

}  // namespace tandem::latency
