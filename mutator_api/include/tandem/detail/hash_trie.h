#pragma once

// ConcurrentMap's structure: a trie on the hash, highest bits first. A leaf never changes. A writer
// makes a changed copy, and swaps it in with one compare-and-swap, which is when the change takes
// effect. A full leaf is swapped for a fork in the same way. A fork is never removed, so a writer
// cannot change a Branch that has left the trie; and no leaf's address is reused during a Scope
// that has seen it.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tandem/detail/container_errors.h"
#include "tandem/detail/inline_array.h"

namespace tandem::detail {

struct HashTrie {
  static constexpr unsigned kForkBits = 4;
  static constexpr std::size_t kForkWidth = std::size_t{1} << kForkBits;
  static constexpr std::size_t kFullLeaf = 8;

  // The leaf for some hash, as it was at one moment.
  struct Place {
    Branch* branch;
    BranchValue leaf;
    unsigned unused_bits;  // of the hash

    // The first hash of the next leaf, or 0 after the last.
    [[nodiscard]] std::uint64_t hash_after(std::uint64_t hash) const {
      return unused_bits == 64 ? 0 : ((hash >> unused_bits) + 1) << unused_bits;
    }
    [[nodiscard]] bool replace(BranchValue desired) const {
      BranchValue expected = leaf;
      return branch->compare_exchange(expected, desired);
    }
  };

  [[nodiscard]] Place locate(std::uint64_t hash) {
    Place place{&root, root.load(), 64};
    while (is_fork(place.leaf)) {
      place.unused_bits -= kForkBits;
      place.branch = branches_of(place.leaf) + ((hash >> place.unused_bits) % kForkWidth);
      place.leaf = place.branch->load();
    }
    return place;
  }

  void visit(Visitor& visitor) const { visitor(root); }

  Branch root;
  // Relaxed: it publishes nothing. It follows each swap, so it may be below zero for a moment.
  std::atomic<std::ptrdiff_t> size{0};
};

// A copy of `cells` without `omitted`, which may be null, and with `room` empty cells at its start.
template <class Cell>
Cell* copy_leaf(std::span<const Cell> cells, const Cell* omitted, std::size_t room) {
  const std::size_t length = cells.size() + room - (omitted == nullptr ? 0 : 1);
  if (length == 0) return nullptr;
  if (length > kMostInline<Cell>) throw_too_many_collisions();
  Cell* leaf = make_inline_array<Cell>(length);
  Cell* next = leaf + room;
  for (const Cell& cell : cells) {
    if (&cell != omitted) (next++)->copy(cell);
  }
  return leaf;
}

// A fork that has the same entries as a full leaf.
template <class Cell>
BranchValue split_leaf(std::span<const Cell> cells, unsigned unused_bits) {
  const auto way_of = [&](const Cell& cell) {
    return (cell.hash() >> (unused_bits - HashTrie::kForkBits)) % HashTrie::kForkWidth;
  };
  std::array<std::size_t, HashTrie::kForkWidth> unplaced{};
  for (const Cell& cell : cells) ++unplaced[way_of(cell)];

  auto* branches = make_inline_array<Branch>(HashTrie::kForkWidth);
  for (const Cell& cell : cells) {
    const std::size_t way = way_of(cell);
    Branch& branch = branches[way];
    if (branch.get() == nullptr) branch = BranchValue(make_inline_array<Cell>(unplaced[way]));
    static_cast<Cell*>(branch.get())[--unplaced[way]].copy(cell);
  }
  return fork_of(branches);
}

// Goes through the leaves in the order of their hashes, and sees each as it was on arrival.
template <class Cell>
class TrieIterator {
 public:
  using value_type = typename Cell::Entry;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::forward_iterator_tag;
  using reference = const value_type&;
  using pointer = const value_type*;

  TrieIterator() = default;
  explicit TrieIterator(HashTrie* trie) : trie_(trie) {
    if (trie != nullptr) enter_leaf();
    skip_empty_leaves();
  }

  reference operator*() const { return rest_.front().entry; }
  pointer operator->() const { return &**this; }

  TrieIterator& operator++() {
    rest_ = rest_.subspan(1);
    skip_empty_leaves();
    return *this;
  }
  TrieIterator operator++(int) {
    const TrieIterator before = *this;
    ++*this;
    return before;
  }

  friend bool operator==(const TrieIterator& left, const TrieIterator& right) {
    return left.rest_.size() == right.rest_.size() &&
           (left.rest_.empty() || left.rest_.data() == right.rest_.data());
  }

 private:
  void enter_leaf() {
    const HashTrie::Place place = trie_->locate(next_hash_);
    rest_ = inline_array_at<const Cell>(place.leaf.pointer());
    next_hash_ = place.hash_after(next_hash_);
  }
  void skip_empty_leaves() {
    while (rest_.empty() && next_hash_ != 0) enter_leaf();
  }

  HashTrie* trie_ = nullptr;
  std::span<const Cell> rest_;
  std::uint64_t next_hash_ = 0;
};

}  // namespace tandem::detail
