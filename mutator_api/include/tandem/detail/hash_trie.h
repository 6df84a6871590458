#pragma once

// ConcurrentMap's structure: a trie on the hash, highest bits first. A leaf's cells never change.
// Its state is one word, and each change takes effect by a compare-and-swap of that:
//
//   the set of its live cells -> a smaller set    an erasure, which allocates nothing
//                             -> its successor    a changed copy, or a fork if it was full
//
// A successor and the empty set are final, and whoever finds one mends the Branch that led there.
// A fork is never removed, so nobody can change a Branch that has left the trie.

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "tandem/detail/inline_array.h"

namespace tandem::detail {

// A bit for each of a leaf's cells.
using CellSet = std::uint64_t;
inline constexpr std::size_t kMostLeafCells = 62;

inline std::size_t first_cell(CellSet cells) {
  return static_cast<std::size_t>(std::countr_zero(cells));
}
inline std::size_t count_cells(CellSet cells) {
  return static_cast<std::size_t>(std::popcount(cells));
}
inline CellSet only_cell(std::size_t index) { return CellSet{1} << index; }
inline BranchValue state_of(CellSet live) {
  return BranchValue::from_integer(static_cast<std::int64_t>(live));
}
// None once there is a successor.
inline CellSet live_cells(BranchValue state) { return static_cast<CellSet>(state.integer()); }

// The leaf for some hash, as it was at one moment.
struct TriePlace {
  // The first hash of the next leaf, or 0 after the last.
  [[nodiscard]] std::uint64_t hash_after(std::uint64_t hash) const {
    return unused_bits == 64 ? 0 : ((hash >> unused_bits) + 1) << unused_bits;
  }

  // Fails if the leaf has changed since.
  [[nodiscard]] bool change_to(BranchValue state) const {
    BranchValue expected = leaf == nullptr ? BranchValue() : state_of(live);
    if (!(leaf == nullptr ? branch : leaf)->compare_exchange(expected, state)) return false;
    if (leaf != nullptr && live_cells(state) == 0) mend(state);
    return true;
  }

  void mend(BranchValue final_state) const {
    BranchValue expected(leaf);
    branch->compare_exchange(expected, final_state.is_integer() ? BranchValue() : final_state);
  }

  Branch* branch = nullptr;
  Branch* leaf = nullptr;  // a leaf starts with its state; null if there is none
  CellSet live = 0;
  unsigned unused_bits = 64;  // of the hash
};

struct HashTrie {
  static constexpr unsigned kForkBits = 4;
  static constexpr std::size_t kForkWidth = std::size_t{1} << kForkBits;
  static constexpr std::size_t kFullLeaf = 8;

  [[nodiscard]] TriePlace locate(std::uint64_t hash) {
    for (TriePlace place{.branch = &root};;) {
      const BranchValue next = place.branch->load();
      if (is_fork(next)) {
        place.unused_bits -= kForkBits;
        place.branch = branches_of(next) + ((hash >> place.unused_bits) % kForkWidth);
        continue;
      }
      place.leaf = static_cast<Branch*>(next.pointer());
      if (place.leaf == nullptr) return place;
      const BranchValue state = place.leaf->load();
      place.live = live_cells(state);
      if (place.live != 0) [[likely]] {
        return place;
      }
      place.mend(state);
    }
  }

  void visit(Visitor& visitor) const { visitor(root); }

  Branch root;
  // Relaxed: it publishes nothing. It follows each change, so it may be below zero for a moment.
  std::atomic<std::ptrdiff_t> size{0};
};

}  // namespace tandem::detail
