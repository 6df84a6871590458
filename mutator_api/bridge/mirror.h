#pragma once

#include <deque>
#include <vector>

#include "mutator_api/bridge/graph.h"

namespace tandem::detail::bridge {

// The sealed Groups, as managed objects. While it lives, their Stubs are not roots: a Stub's object
// is reached from each Peer whose foreign object leads to that Stub.
class Mirror {
 public:
  Mirror(Context& context, const Claims& claims, const Graph& graph)
      : context_(context), claims_(claims), graph_(graph) {}
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  // Returns false if no Stub is in it. At the cap it mirrors as much as there is room for.
  bool build();

 private:
  using Link = const Root<Opaque>*;

  void find_links(std::size_t group, std::vector<Link>& links) const;
  void make_heads();
  void fill_heads();
  void link_peers(bool is_linking);
  [[nodiscard]] bool is_mirrored(std::size_t group) const {
    return group >= first_group_ && graph_.groups[group].is_sealed;
  }

  Context& context_;
  const Claims& claims_;
  const Graph& graph_;
  // A Group with several links has an array of them for a head. One with a single link needs none.
  std::deque<Root<Opaque>> arrays_;
  std::vector<Root<Opaque>*> array_of_;  // for each Group
  std::vector<Link> head_of_;            // for each Group; null if it leads to no Stub
  std::size_t first_group_ = 0;          // there was no room for the ones before it
  std::vector<const Vertex*> entries_;   // those whose Peers lead into it
  std::vector<Stub*> stubs_;             // those that it stands in for
};

}  // namespace tandem::detail::bridge
