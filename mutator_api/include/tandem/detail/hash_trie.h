#pragma once

// ConcurrentMap's structure: a trie on the hash, highest bits first. A leaf's cells never change.
// Its state is one word, and each change takes effect by a compare-and-swap of that:
//
//   the set of its live cells -> a smaller set    an erasure, which allocates nothing
//                             -> its successor    a changed copy, or a fork if it was full
//
// A successor and the empty set are final, and whoever finds one mends the Branch that led there.
//
// A fork counts its users: the Branches in it that are not null, and the threads that are about to
// fill one. Zero is final too, and whoever finds it cuts the fork off. So a fork that has left the
// trie is empty for good, and a reader that is still in it rightly finds nothing.

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "tandem/detail/inline_array.h"

namespace tandem::detail {

inline constexpr unsigned kTrieForkBits = 4;
inline constexpr std::size_t kTrieForkWidth = std::size_t{1} << kTrieForkBits;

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
  [[nodiscard]] std::uint64_t hash_after() const {
    return unused_bits == 64 ? 0 : ((hash >> unused_bits) + 1) << unused_bits;
  }

  void descend(Branch* next_fork) {
    fork = next_fork;
    unused_bits -= kTrieForkBits;
    branch = fork + ((hash >> unused_bits) % kTrieForkWidth);
  }

  std::uint64_t hash = 0;
  Branch* fork = nullptr;  // that `branch` is in; null at the root
  Branch* branch = nullptr;
  Branch* leaf = nullptr;  // a leaf starts with its state; null if there is none
  CellSet live = 0;
  unsigned unused_bits = 64;  // of the hash
};

class HashTrie {
 public:
  static constexpr std::size_t kFullLeaf = 8;

  // The count of users follows the Branches, in a word that rounding would otherwise waste.
  static Branch* make_fork(std::int64_t users) {
    auto* fork = make_inline_array<Branch>(kTrieForkWidth + 1);
    fork[kTrieForkWidth] = BranchValue::from_integer(users);
    return fork;
  }

  [[nodiscard]] TriePlace locate(std::uint64_t hash) {
    for (TriePlace place{.hash = hash, .branch = &root_};;) {
      const BranchValue next = place.branch->load();
      if (is_fork(next)) {
        place.descend(branches_of(next));
        continue;
      }
      place.leaf = static_cast<Branch*>(next.pointer());
      if (place.leaf == nullptr) return place;
      const BranchValue state = place.leaf->load();
      place.live = live_cells(state);
      if (place.live != 0) [[likely]] {
        return place;
      }
      mend(place, state);
    }
  }

  // As locate(), but the place can only be read, since it lacks the way to its leaf.
  [[nodiscard, gnu::always_inline]] TriePlace look_up(std::uint64_t hash) {
    BranchValue next = root_.load();
    for (std::uint64_t rest = hash; is_fork(next);) {
      rest = std::rotl(rest, kTrieForkBits);
      next = branches_of(next)[rest % kTrieForkWidth].load();
    }
    auto* leaf = static_cast<Branch*>(leaf_of(next));
    if (leaf == nullptr) return {.hash = hash};
    __builtin_prefetch(leaf + kWordsInCacheLine);  // Most leaves reach into a second line.
    const CellSet live = live_cells(leaf->load());
    if (live != 0) [[likely]] {
      return {.hash = hash, .leaf = leaf, .live = live};
    }
    const TriePlace mended = locate(hash);
    return {.hash = hash, .leaf = mended.leaf, .live = mended.live};
  }

  // Gives a place a new state, or its first leaf. Fails if it has changed since it was located.
  [[nodiscard]] bool change(const TriePlace& place, BranchValue state) {
    if (place.leaf == nullptr) return fill(place, state);
    BranchValue expected = state_of(place.live);
    if (!place.leaf->compare_exchange(expected, state)) return false;
    if (live_cells(state) == 0) mend(place, state);
    return true;
  }

  void visit(Visitor& visitor) const { visitor(root_); }

  // Relaxed: it publishes nothing. It follows each change, so it may be below zero for a moment.
  std::atomic<std::ptrdiff_t> size{0};

 private:
  static constexpr std::size_t kWordsInCacheLine = 8;

  // Returns the new count, which stays 0 if it was. The root has no count, and is always in use.
  static std::int64_t add_users(Branch* fork, std::int64_t count) {
    if (fork == nullptr) return 1;
    for (BranchValue users = fork[kTrieForkWidth].load(); users.integer() != 0;) {
      const BranchValue changed = BranchValue::from_integer(users.integer() + count);
      if (fork[kTrieForkWidth].compare_exchange(users, changed)) return changed.integer();
    }
    return 0;
  }

  bool fill(const TriePlace& place, BranchValue leaf) {
    BranchValue none;
    if (add_users(place.fork, 1) != 0 && place.branch->compare_exchange(none, leaf)) return true;
    leave_fork(place);
    return false;
  }

  void mend(const TriePlace& place, BranchValue final_state) {
    const bool is_emptied = final_state.is_integer();
    BranchValue expected(place.leaf);
    if (place.branch->compare_exchange(expected, is_emptied ? BranchValue() : final_state) &&
        is_emptied) {
      leave_fork(place);
    }
  }

  void leave_fork(const TriePlace& place) {
    if (add_users(place.fork, -1) != 0) return;
    while (cut_off_unused_fork(place.hash)) {
    }
  }

  // Returns whether there was one on the way to the hash.
  bool cut_off_unused_fork(std::uint64_t hash) {
    for (TriePlace place{.hash = hash, .branch = &root_};;) {
      BranchValue next = place.branch->load();
      if (!is_fork(next)) return false;
      if (branches_of(next)[kTrieForkWidth].load().integer() == 0) {
        if (place.branch->compare_exchange(next, BranchValue())) add_users(place.fork, -1);
        return true;
      }
      place.descend(branches_of(next));
    }
  }

  Branch root_;
};

}  // namespace tandem::detail
