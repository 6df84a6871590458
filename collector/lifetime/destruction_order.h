#pragma once

// Orders the destructors of dead objects, owners first, in time linear in the dead graph that they
// reach. It is Tarjan's search for strongly connected components, which are called cycles here.
//
// Only an object whose cycle is still open takes scratch memory: one that is finished has just a
// flag in its header. Where scratch is refused, the search *spares* the object that it cannot
// follow, by marking all that the object reaches. What is left unmarked has no marked owner, so its
// order is still exact, and the spared objects are found dead again by a later collection.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arch/cpu.h"
#include "collector/heap/object_model.h"
#include "collector/lifetime/dying_batch.h"
#include "collector/lifetime/scratch.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

// Objects that die together were mostly made together, and lie side by side in the regions of their
// sizes. The search meets them in about that order, so it will soon come to what this fetches.
[[gnu::always_inline]] inline void prefetch_beyond(const Object* object) {
  constexpr std::uintptr_t kDistance = 2048;
  __builtin_prefetch(pointer_at<void>(address_of(object) + kDistance), 1);
  __builtin_prefetch(pointer_at<void>(address_of(object) + kDistance + arch::kCacheLineBytes), 1);
}

class DestructionOrder final : private SlotSink {
 public:
  // Nothing has been marked from the dead objects yet. Throws std::bad_alloc, as nothing else here
  // does.
  DestructionOrder(const RegionTable& table, Marker& marker, Scratch& scratch, Families& families);

  // Lists `root`, which is dead, has a destructor and has not been seen, with all such objects that
  // it reaches, and fills in their records. On the way it clears the weak cells whose targets are
  // dead too.
  void add(Object* root);

  // What may be destroyed now. These objects are inert, and no others have become so.
  DyingList finish();

  [[nodiscard]] bool has_spared() const { return has_spared_; }
  // Whether any record may have kOwnsPlainData.
  [[nodiscard]] bool has_plain_data() const { return has_plain_data_; }

 private:
  using Position = std::uint32_t;  // in `open_`
  static constexpr Position kNowhere = UINT32_MAX;

  struct Node {
    Object* object;
    Position lowest;  // the earliest open node that it is known to reach
    Position next_in_bucket;
  };
  struct Frame {
    Position node;
    Position first_edge;
  };
  struct Edge {
    Object* object;
    std::size_t first_element;  // if it is not 0, this stands for the rest of a large array
  };

  void search_on();
  void follow(Edge edge);
  void enter(Object* object);
  void leave();
  void list_plain_edges(Edge from);
  void end_listing(std::size_t first_edge);
  void consume(std::span<const Slot* const> slots) override;
  void spare(Object* object);
  void mark_spared();
  void fold_into_root();
  void prepend(Object* object, const Object* after_cycle);

  [[nodiscard]] Position lowest_through(const Object* seen);
  Position& bucket_of(const Object* object);
  void push_open(Object* object, Position lowest);
  Object* pop_open();
  [[nodiscard]] bool has_room_for_node() const;
  bool make_room_for_node();
  template <class T>
  bool make_room(ScratchList<T>& stack);
  template <class Function>
  bool borrow(Function grow);

  [[nodiscard]] bool is_marked(const Object* object) const {
    return map_.bit_in(&RegionBits::marks, stored_word(object)).is_set();
  }

  const HeapMap map_;
  Marker& marker_;
  Scratch& scratch_;
  Families& families_;
  const std::size_t most_unfolded_;
  DyingList order_;

  ScratchList<Node> open_;         // whose cycles are not finished, as the search met them
  ScratchList<Position> buckets_;  // a hash table of those
  ScratchList<Frame> path_;
  ScratchList<Edge> edges_;  // not yet followed, of all the frames
  bool is_out_of_scratch_ = false;

  Object* root_ = nullptr;
  const Object* listed_ = nullptr;     // whose slots consume() is given
  std::optional<DyingRecord> record_;  // of that object, if it is to be filled in
  Position lowest_ = 0;                // of that object

  const Object* folded_root_ = nullptr;
  DyingList folded_;  // the latest first

  bool has_plain_data_ = false;
  bool has_spared_ = false;
  bool has_shaded_ = false;
  Object* spared_root_ = nullptr;  // if the last sparing marked the root of its own search
};

}  // namespace tandem::detail
