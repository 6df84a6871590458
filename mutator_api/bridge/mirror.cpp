#include "mutator_api/bridge/mirror.h"

#include <new>

#include "tandem/array.h"
#include "tandem/scope.h"

namespace tandem::detail::bridge {

using Links = Array<Member<Opaque>>;

Mirror::~Mirror() {
  if (stubs_.empty()) return;
  // The Stubs first, so that their objects are held throughout.
  for (const Stub* stub : stubs_) {
    const Scope scope(no_wait);
    static_cast<void>(stub->typed());
  }
  link_peers(false);
}

bool Mirror::build() {
  array_of_.resize(graph_.groups.size());
  head_of_.resize(graph_.groups.size());
  make_heads();
  fill_heads();
  for (const Vertex& vertex : graph_.vertices) {
    if (vertex.group == kNone || head_of_[vertex.group] == nullptr) continue;
    if (vertex.stub != nullptr) stubs_.push_back(vertex.stub);
    if (vertex.is_claimed) entries_.push_back(&vertex);
  }
  if (stubs_.empty()) return false;
  link_peers(true);
  arrays_.clear();
  for (const Stub* stub : stubs_) stub->strong_.reset();
  return true;
}

void Mirror::find_links(std::size_t group, std::vector<Link>& links) const {
  links.clear();
  for (const Index member : graph_.members_of(graph_.groups[group])) {
    const Vertex& vertex = graph_.vertices[member];
    if (vertex.stub != nullptr) links.push_back(&vertex.stub->strong_);
    for (const Index edge : graph_.edges_of(vertex)) {
      const Index target = graph_.vertices[edge].group;
      if (target < group && head_of_[target] != nullptr) links.push_back(head_of_[target]);
    }
  }
}

// Owners come first, so that wherever room runs out, all that leads to a mirrored Group is
// mirrored.
void Mirror::make_heads() {
  std::vector<std::size_t> link_counts(graph_.groups.size());
  std::vector<Link> links;
  for (std::size_t group = 0; group < graph_.groups.size(); ++group) {
    if (!is_mirrored(group)) continue;
    find_links(group, links);
    link_counts[group] = links.size();
    if (!links.empty()) head_of_[group] = links.front();  // for now, only a sign that it has one
  }
  for (first_group_ = graph_.groups.size(); first_group_ > 0; --first_group_) {
    const std::size_t group = first_group_ - 1;
    if (link_counts[group] < 2) continue;
    try {
      const Scope scope(no_wait);
      Links* array = try_make_array<Member<Opaque>>(link_counts[group]);
      if (array == nullptr) return;
      array_of_[group] = &arrays_.emplace_back(reinterpret_cast<Opaque*>(array));
    } catch (const std::bad_alloc&) {  // no room for the handle
      return;
    }
  }
}

void Mirror::fill_heads() {
  std::vector<Link> links;
  for (std::size_t group = 0; group < graph_.groups.size(); ++group) {
    head_of_[group] = nullptr;
    if (!is_mirrored(group)) continue;
    find_links(group, links);
    if (links.empty()) continue;
    head_of_[group] = links.size() == 1 ? links.front() : array_of_[group];
    if (links.size() == 1) continue;
    for (std::size_t index = 0; index < links.size(); ++index) {
      const Scope scope(no_wait);
      reinterpret_cast<Links*>(array_of_[group]->get())->set(index, links[index]->get());
    }
  }
}

void Mirror::link_peers(bool is_linking) {
  Slices slices(context_);
  for (const Vertex* vertex : entries_) {
    slices.step();
    for (const Claim* claim : claims_.of(vertex->object)) {
      const Scope scope(no_wait);
      Peer* peer = claim->peer.lock();
      if (peer != nullptr) peer->mirror_ = is_linking ? head_of_[vertex->group]->get() : nullptr;
    }
  }
}

}  // namespace tandem::detail::bridge
