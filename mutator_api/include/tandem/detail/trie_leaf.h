#pragma once

// The entries of a ConcurrentMap for one range of hashes. Only the state changes once it is shared.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tandem/detail/container_errors.h"
#include "tandem/detail/hash_tags.h"
#include "tandem/detail/hash_trie.h"
#include "tandem/scope.h"
#include "tandem/trailing.h"

namespace tandem::detail {

template <class Cell>
class TrieLeaf {
 public:
  using trailing_type = Cell;

  explicit TrieLeaf(std::size_t length) : state_(state_of(only_cell(length) - 1)) {}

  // Only those in `place.live` may be read.
  static const Cell* cells_at(const TriePlace& place) { return first_trailing(leaf_at(place)); }

  // The key's live cell, or null.
  template <class Key>
  [[gnu::always_inline]] static const Cell* find(const TriePlace& place, const Key& key) {
    if (place.live == 0) return nullptr;
    const CellSet alike =
        HashTags::packed(leaf_at(place)->tags_.matching(HashTags::tag_for(place.hash)));
    for (CellSet rest = place.live & (alike | kUntagged); rest != 0; rest &= rest - 1) {
      const Cell& cell = cells_at(place)[first_cell(rest)];
      if (cell.has(key, place.hash)) [[likely]] {
        return &cell;
      }
    }
    return nullptr;
  }

  // A leaf of the `kept` cells at `place`, and of one more if it is given what to set that with.
  template <class... Added>
  static BranchValue copy(const TriePlace& place, CellSet kept, const Added&... added) {
    const std::size_t length = count_cells(kept) + (sizeof...(added) == 0 ? 0 : 1);
    if (length > kMostLeafCells) throw_too_many_collisions();
    auto* leaf = make_with_trailing<TrieLeaf>(length, length);
    std::size_t next = 0;
    const auto append = [&](std::uint64_t tag, std::uint64_t hash, const auto& built) {
      if (next < HashTags::kCells) leaf->tags_.take(next, tag);
      first_trailing(leaf)[next++].set(hash, built);
    };
    (append(HashTags::tag_for(place.hash), place.hash, added), ...);
    for (; kept != 0; kept &= kept - 1) {
      const Cell& cell = cells_at(place)[first_cell(kept)];
      append(leaf_at(place)->tags_.tag(first_cell(kept) % HashTags::kCells),
             Cell::kKeepsHash ? cell.hash() : 0, cell.held);
    }
    if constexpr (kChecked) checked::last_store_to(leaf);
    return leaf;
  }

  // For a reader that may allocate while it uses the cells. A poll would keep the leaf, but not
  // what its cells refer to once they are erased or copied. So a LongScope gets a leaf of its own.
  static TriePlace locate_to_read(HashTrie& trie, std::uint64_t hash) {
    if (!Cell::kHasMembers || !this_thread.is_in_long_scope) return trie.locate(hash);
    const Scope no_polls;
    TriePlace place = trie.locate(hash);
    if (place.live == 0) return place;
    place.leaf = static_cast<Branch*>(copy(place, place.live).pointer());
    place.live = only_cell(count_cells(place.live)) - 1;
    return place;
  }

  // A fork that has the same entries as a full leaf.
  static BranchValue split(const TriePlace& place) {
    std::array<CellSet, kTrieForkWidth> ways{};
    for (CellSet rest = place.live; rest != 0; rest &= rest - 1) {
      const std::uint64_t hash = cells_at(place)[first_cell(rest)].hash();
      ways[(hash >> (place.unused_bits - kTrieForkBits)) % ways.size()] |=
          only_cell(first_cell(rest));
    }
    auto* branches = HashTrie::make_fork(std::ssize(ways) - std::ranges::count(ways, CellSet{0}));
    for (std::size_t way = 0; way < ways.size(); ++way) {
      if (ways[way] != 0) branches[way] = copy(place, ways[way]);
    }
    return fork_of(branches);
  }

  // An erased cell is left as it is, for the Scopes that saw it live, and is not named. To the
  // collector it is then like any object that only an open Scope can reach.
  void visit(Visitor& visitor) const {
    visitor(state_);
    if constexpr (Cell::kHasMembers) {
      for (CellSet rest = live_cells(state_.load()); rest != 0; rest &= rest - 1) {
        first_trailing(this)[first_cell(rest)].name_members(visitor);
      }
    }
  }

 private:
  // A leaf outgrows its tags only when all its cells have one hash, and so one tag.
  static_assert(HashTrie::kFullLeaf == HashTags::kCells);
  static constexpr CellSet kUntagged = ~CellSet{0} << HashTags::kCells;

  static const TrieLeaf* leaf_at(const TriePlace& place) {
    return reinterpret_cast<const TrieLeaf*>(place.leaf);
  }

  Branch state_;
  HashTags tags_;
};

}  // namespace tandem::detail
