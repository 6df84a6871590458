#pragma once

#include <cstddef>
#include <cstdint>

#include "stress/harness/random.h"
#include "stress/harness/request.h"

namespace tandem::stress {

// Each returns the number of operations that it checked. On a failure it does not return.
std::uint64_t run(const Request& request);
std::uint64_t soak(const Request& request);

// From 1 to 64, and mostly few.
inline std::size_t some_threads(Random& random) {
  return random.one_in(16) ? 64 : random.magnitude(random.one_in(4) ? 6 : 3);
}

}  // namespace tandem::stress
