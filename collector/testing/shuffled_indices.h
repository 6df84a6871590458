#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <vector>

namespace tandem::test {

// The numbers below `count`, in the same order in every run. A table that is filled in this order
// has entries that lie all over the heap.
inline std::vector<std::size_t> shuffled_indices(std::size_t count) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::shuffle(indices, std::mt19937_64(count));
  return indices;
}

}  // namespace tandem::test
