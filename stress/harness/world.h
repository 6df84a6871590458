#pragma once

#include <cstddef>
#include <vector>

#include "stress/harness/node.h"
#include "stress/harness/settings.h"
#include "stress/harness/shadow.h"

namespace tandem::stress {

// An Array that all threads use, with a Cell for each element.
template <class T>
struct SharedArray {
  explicit SharedArray(std::size_t length) : root(make_array<T>(length)), cells(length) {}

  Root<Array<T>> root;
  std::vector<Cell> cells;
};

// What the families have in common. It is made inside a Scope.
struct World {
  World(const HeapSettings& its_settings, Heap& its_heap, Shadow& its_shadow)
      : settings(its_settings), heap(its_heap), shadow(its_shadow) {}

  // Fails unless `node` is whole, and alive in the shadow.
  Record& record_of(const Node& node) const {
    Record& record = shadow[id_of(&node)];
    expect_equal("the serial number of a node", node.identity.serial, record.serial);
    // Relaxed: in a sound run it never changes under a reachable node.
    expect(record.destructor.load(std::memory_order_relaxed) != Record::Destructor::done,
           "a node is reachable, and its destructor has run");
    return record;
  }

  const HeapSettings& settings;
  Heap& heap;
  Shadow& shadow;
  SharedArray<Member<Node>> hub{1024};  // where threads enter the graph; a large array
};

}  // namespace tandem::stress
