#include "collector/lifetime/destruction_order.h"

#include <algorithm>
#include <utility>

namespace tandem::detail {
namespace {

bool awaits_destructor(Header header) {
  return header.type().destroy != nullptr && !header.has(Header::kInert);
}

}  // namespace

Object* DestructionOrder::dead_object_in(const Slot& slot) const {
  Object* object = marker_.heal(slot);
  const bool is_dead = object != nullptr && (dead_ == Dead::all || !marker_.has_reached(object));
  return is_dead ? object : nullptr;
}

void DestructionOrder::consume(std::span<const Slot* const> slots) {
  for (const Slot* slot : slots) {
    Object* object = dead_object_in(*slot);
    if (object == nullptr) continue;
    const Header header = header_of(object).peek();
    // Plain data has no part in the order.
    if (header.type().visit != nullptr || header.type().strength != Strength::strong ||
        awaits_destructor(header)) {
      edges_.push_back(object);
    }
  }
}

void DestructionOrder::list_edges(Object* object) {
  const Header header = header_of(object).peek();
  const TypeInfo& type = header.type();
  if (type.strength != Strength::strong) {
    auto& cell = *reinterpret_cast<WeakCell*>(object);
    if (dead_object_in(cell.target) != nullptr) cell.clear();
    SlotSink::add(cell.dependent);
  } else if (type.visit == nullptr || header.has(Header::kInert)) {
    return;
  } else if (header.is_large_array()) {
    const auto& array = *reinterpret_cast<const LargeArray*>(object);
    type.visit(array.forwarding.load().body(), array.length, *this);
  } else {
    type.visit(object, header.length(), *this);
  }
  flush();
}

void DestructionOrder::add(Object* object) {
  const auto [root, is_new] = numbers_.insert(object);
  if (!is_new) return;
  for (enter(root); !path_.empty();) {
    if (edges_.size() == path_.back().first_edge) {
      leave();
      continue;
    }
    const auto [next, is_unseen] = numbers_.insert(edges_.back());
    edges_.pop_back();
    if (is_unseen) {
      enter(next);
    } else {
      link(path_.back().node, next);
    }
  }
}

void DestructionOrder::enter(Number node) {
  nodes_.push_back({.lowest = node, .relative = node});
  unfinished_.push_back(node);
  const std::size_t first_edge = edges_.size();
  path_.push_back({.node = node, .first_edge = first_edge});
  list_edges(numbers_[node]);
  // They are taken from the back, and the walk goes in the order of `visit`.
  std::ranges::reverse(std::span(edges_).subspan(first_edge));
}

void DestructionOrder::leave() {
  const Number node = path_.back().node;
  path_.pop_back();
  if (nodes_[node].lowest == node) {
    // A whole component, and all that it owns is listed already.
    for (; !unfinished_.empty() && unfinished_.back() >= node; unfinished_.pop_back()) {
      const Number member = unfinished_.back();
      nodes_[member].lowest = kFinished;
      if (awaits_destructor(header_of(numbers_[member]).peek())) {
        owned_first_.push_back({numbers_[member], member});
      }
    }
  }
  if (!path_.empty()) link(path_.back().node, node);
}

void DestructionOrder::link(Number from, Number to) {
  nodes_[from].lowest = std::min(nodes_[from].lowest, nodes_[to].lowest);
  const Number one = family_of(from);
  const Number other = family_of(to);
  nodes_[std::max(one, other)].relative = std::min(one, other);
}

// Union-find, halving each path that it walks.
DestructionOrder::Number DestructionOrder::family_of(Number node) {
  while (nodes_[node].relative != node) {
    nodes_[node].relative = nodes_[nodes_[node].relative].relative;
    node = nodes_[node].relative;
  }
  return node;
}

SideVector<DestructionOrder::Entry> DestructionOrder::finish() {
  for (Entry& entry : owned_first_) entry.family = family_of(entry.family);
  std::ranges::reverse(owned_first_);
  return std::move(owned_first_);
}

}  // namespace tandem::detail
