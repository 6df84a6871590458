#include <map>
#include <memory_resource>

#include "mutator_api/bridge/graph.h"

namespace tandem::detail::bridge {
namespace {

class Explorer {
 public:
  Explorer(Context& context, const Claims& claims, Graph& graph)
      : context_(context), claims_(claims), graph_(graph) {}

  void run() {
    Slices slices(context_);
    void* claimed = nullptr;
    // All that one Peer reaches is read before the next, so that a limit cuts few cycles.
    for (std::size_t next = 0; !context_.is_stopping;) {
      slices.step();
      if (next < graph_.vertices.size()) {
        slices.spend(read(graph_.vertices[next++]));
        continue;
      }
      claimed = claims_.after(claimed);
      if (claimed == nullptr || is_full()) break;
      index_of(claimed);
    }
  }

 private:
  [[nodiscard]] bool is_full() const {
    return graph_.vertices.size() >= context_.options.max_objects;
  }

  // None for a new object past the limit.
  Index index_of(void* object) {
    const auto place = indexes_.lower_bound(object);
    if (place != indexes_.end() && place->first == object) return place->second;
    if (is_full()) return kNone;
    const auto index = static_cast<Index>(graph_.vertices.size());
    graph_.vertices.push_back({.object = object});
    context_.foreign.retain(object);
    indexes_.emplace_hint(place, object, index);
    return index;
  }

  // Returns how many references it has.
  std::size_t read(Vertex& vertex) {
    const ForeignHeap& foreign = context_.foreign;
    referents_.clear();
    foreign.traverse(vertex.object, referents_);
    vertex.first_edge = graph_.edges.size();
    for (void* referent : referents_) {
      const Index target = index_of(referent);
      if (target == kNone) continue;
      graph_.edges.push_back(target);
      --graph_.vertices[target].unexplained;
    }
    vertex.edge_count = graph_.edges.size() - vertex.first_edge;
    vertex.stub = foreign.stub_in(vertex.object);
    vertex.unexplained += static_cast<std::ptrdiff_t>(foreign.count(vertex.object) - 1 -
                                                      claims_.count(vertex.object));
    vertex.is_held = vertex.edge_count != referents_.size();
    return referents_.size();
  }

  Context& context_;
  const Claims& claims_;
  Graph& graph_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::map<void*, Index> indexes_{&arena_};  // a tree never rehashes under the lock
  std::vector<void*> referents_;
};

}  // namespace

void explore(Context& context, const Claims& claims, Graph& graph) {
  Explorer(context, claims, graph).run();
  context.explored = graph.vertices.size();
}

}  // namespace tandem::detail::bridge
