#include <vector>

#include "mutator_api/bridge/graph.h"

namespace tandem::detail::bridge {
namespace {

void spread_holds(Graph& graph) {
  std::vector<const Vertex*> pending;
  for (Vertex& vertex : graph.vertices) {
    if (vertex.unexplained != 0) vertex.is_held = true;
    if (vertex.is_held) pending.push_back(&vertex);
  }
  while (!pending.empty()) {
    const Vertex& holder = *pending.back();
    pending.pop_back();
    for (const Index edge : graph.edges_of(holder)) {
      Vertex& target = graph.vertices[edge];
      if (!std::exchange(target.is_held, true)) pending.push_back(&target);
    }
  }
}

// The path-based search for strongly connected components, with its stack in the heap.
class GroupFinder {
 public:
  explicit GroupFinder(Graph& graph) : graph_(graph), places_(graph.vertices.size(), kNone) {}

  void search_from(Index start) {
    follow(start);
    while (!path_.empty()) {
      Frame& frame = path_.back();
      const Vertex& vertex = graph_.vertices[frame.vertex];
      if (frame.edges_done < vertex.edge_count) {
        follow(graph_.edges[vertex.first_edge + frame.edges_done++]);
        continue;
      }
      if (boundaries_.back() == places_[frame.vertex]) close_group();
      path_.pop_back();
    }
  }

 private:
  struct Frame {
    Index vertex;
    std::size_t edges_done;
  };

  void follow(Index target) {
    const Vertex& vertex = graph_.vertices[target];
    if (vertex.is_held || vertex.group != kNone) return;
    if (places_[target] == kNone) {
      places_[target] = static_cast<Index>(open_.size());
      boundaries_.push_back(places_[target]);
      open_.push_back(target);
      path_.push_back({target, 0});
    }
    while (boundaries_.back() > places_[target]) boundaries_.pop_back();
  }

  void close_group() {
    Group group{.first_member = static_cast<Index>(graph_.members.size())};
    for (; open_.size() > boundaries_.back(); open_.pop_back()) {
      graph_.members.push_back(open_.back());
      graph_.vertices[open_.back()].group = static_cast<Index>(graph_.groups.size());
      ++group.size;
    }
    boundaries_.pop_back();
    graph_.groups.push_back(group);
  }

  Graph& graph_;
  std::vector<Index> open_;        // visited, and in no group yet
  std::vector<Index> places_;      // of each vertex, in `open_`
  std::vector<Index> boundaries_;  // the places at which a group may start
  std::vector<Frame> path_;
};

}  // namespace

void find_groups(Graph& graph) {
  spread_holds(graph);
  GroupFinder finder(graph);
  for (Index index = 0; index < graph.vertices.size(); ++index) finder.search_from(index);
}

}  // namespace tandem::detail::bridge
