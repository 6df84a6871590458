#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "collector/lifetime/object_numbers.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

// Which objects a trace treats as dead. At the end of a Heap all are.
enum class Dead : std::uint8_t { unreached, all };

// Orders the destructors of dead objects, owners first, in time linear in the dead graph that they
// reach. It is Tarjan's search for strongly connected components, with its own stack. On the way it
// clears the weak cells that only dead objects hold, if their targets are dead too.
class DestructionOrder final : private SlotSink {
 public:
  using Number = ObjectNumbers::Number;

  struct Entry {
    Object* object;
    Number family;  // objects of different families reach nothing in common
  };

  // Nothing has been marked from the dead objects yet.
  DestructionOrder(const Marker& marker, Dead dead) : marker_(marker), dead_(dead) {}

  // These throw std::bad_alloc.
  void add(Object* object);
  SideVector<Entry> finish();

 private:
  struct Node {
    Number lowest;  // the earliest unfinished node that it is known to reach; kFinished after that
    Number relative;  // leads to its family
  };
  struct Frame {
    Number node;
    std::size_t first_edge;
  };
  static constexpr Number kFinished = UINT32_MAX;

  void consume(std::span<const Slot* const> slots) override;
  [[nodiscard]] Object* dead_object_in(const Slot& slot) const;
  void enter(Number node);
  void list_edges(Object* object);
  void leave();
  void link(Number from, Number to);
  Number family_of(Number node);

  const Marker& marker_;
  const Dead dead_;
  ObjectNumbers numbers_;
  SideVector<Node> nodes_;
  SideVector<Frame> path_;
  SideVector<Object*> edges_;  // not yet followed, of all the frames
  SideVector<Number> unfinished_;
  SideVector<Entry> owned_first_;
};

}  // namespace tandem::detail
