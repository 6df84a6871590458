#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <vector>

#include "collector/testing/objects.h"

namespace tandem::test {

// A table of `make_entry(index)`, whose entries lie all over the heap. They are made in a shuffled
// order, which is the same in every run.
template <class Slot, class MakeEntry>
Root<Array<Slot>> make_scattered_table(std::size_t length, MakeEntry make_entry) {
  std::vector<std::size_t> indices(length);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::shuffle(indices, std::mt19937_64(length));
  Root<Array<Slot>> table = make_rooted_array<Slot>(length);
  for (const std::size_t index : indices) {
    const Scope scope;
    table->set(index, make_entry(index));
  }
  return table;
}

}  // namespace tandem::test
