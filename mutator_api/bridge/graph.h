#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <ranges>
#include <span>
#include <vector>

#include "mutator_api/bridge/claims.h"

namespace tandem::detail::bridge {

using Index = std::uint32_t;
inline constexpr Index kNone = std::numeric_limits<Index>::max();

// A foreign object as a round saw it. The round owns one count of it.
struct Vertex {
  void* object = nullptr;
  Stub* stub = nullptr;
  std::size_t first_edge = 0;
  std::size_t edge_count = 0;
  std::ptrdiff_t unexplained = 0;  // counts that no Peer and no edge accounts for
  std::size_t sealed_edges = 0;    // to it, from other Groups that are sealed
  Index group = kNone;             // none, if it is held from outside
  bool is_held = true;
  bool is_claimed = false;  // by a Peer, when it was validated
  bool is_retained = true;
};

// A strongly connected component of the vertices that nothing outside holds.
struct Group {
  Index first_member = 0;
  Index size = 0;
  bool is_sealed = false;  // validated: foreign code can reach it only by opening a Peer
};

// What the Peers reach in the foreign heap. It was read in slices, so it may never have been true.
struct Graph {
  [[nodiscard]] auto edges_of(const Vertex& vertex) const {
    const auto first = edges.begin() + static_cast<std::ptrdiff_t>(vertex.first_edge);
    return std::ranges::subrange(first, first + static_cast<std::ptrdiff_t>(vertex.edge_count));
  }
  [[nodiscard]] std::span<const Index> members_of(const Group& group) const {
    return std::span(members).subspan(group.first_member, group.size);
  }

  // Deques, since nothing may be copied as they grow under the lock.
  std::deque<Vertex> vertices;
  std::deque<Index> edges;
  std::vector<Group> groups;  // edges lead only to the same group or an earlier one
  std::vector<Index> members;
};

// Takes the lock in slices. Fills `vertices` and `edges`.
void explore(Context& context, const Claims& claims, Graph& graph);

// Needs no lock. Finds which vertices are held, and fills `groups` and `members` from the others.
void find_groups(Graph& graph);

}  // namespace tandem::detail::bridge
