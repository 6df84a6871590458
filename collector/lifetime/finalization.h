#pragma once

// The collector's side of destructors. A bitmap says which cells of the mark-sweep space have one
// to come; an object that may move has a handle instead, which keeps nothing alive. After a trace,
// the unmarked among these are dead. They are ordered, marked so that they last, and handed to the
// Finalizers.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "collector/heap/region_pool.h"
#include "collector/lifetime/destruction_order.h"
#include "collector/lifetime/dying_batch.h"
#include "collector/lifetime/finalizers.h"
#include "collector/lifetime/weak_references.h"
#include "collector/spaces/space.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

// Which objects a trace treats as dead. At the end of a Heap all are.
enum class Dead : std::uint8_t { unreached, all };

class Finalization {
 public:
  Finalization(const RegionPool& pool, Marker& marker, Finalizers& finalizers,
               WeakReferences& weak_references)
      : pool_(pool), marker_(marker), finalizers_(finalizers), weak_references_(weak_references) {}

  // Before the first cycle. The regions of `space` begin with CellTables.
  void watch(const Space& space) { space_ = &space; }

  // A full trace calls these five in this order.

  // Before anything is shaded: marks the dying objects that must not be scanned, because their
  // Members dangle.
  void mark_unlisted();

  // With the roots: shades what earlier traces found dead, unless its destructors have run.
  void shade_dying();

  // Whether condemn() would find anything.
  [[nodiscard]] bool has_candidates() const;

  // Takes every unmarked object that has a destructor for dead. So it is called once no weak cell
  // can give out such an object, and for Dead::all before the roots are shaded too.
  void condemn(Dead dead);

  // Once no Scope records any more.
  void start_destructors();

  // Whether any object's destructor is yet to be submitted.
  [[nodiscard]] bool has_objects() const;

  // How often it has condemned some objects and left others for lack of scratch memory.
  [[nodiscard]] std::size_t partial_orderings() const { return partial_orderings_; }

  // Inside a Scope: an object of `type` is being made for an executor that is not the Heap's own.
  // Relaxed, here and in the loads: a grace period passes before that object can be dead.
  void note_added_executor_of(const TypeInfo& type) {
    std::atomic<bool>& flag = uses_added_executors_[static_cast<std::size_t>(type.destructor_kind)];
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
  }

  // For the store barrier of a thread that runs destructors. A `visit` may pass over a Member that
  // is null, so this adds `slot` to the record of its object, if that is dying.
  static void note_store(const RegionTable& table, const Slot& slot);

 private:
  template <class Function>
  void for_each_dead_line(DestructorKind kind, Function function) const;
  template <class Function>
  void for_each_dead_movable(Function function) const;
  template <class Function>
  void for_each_candidate(Function function) const;
  [[nodiscard]] bool uses_added_executors(DestructorKind kind) const {
    return uses_added_executors_[static_cast<std::size_t>(kind)].load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool do_candidates_span_executors() const;
  void order_and_condemn(Dead dead);
  void search_from_ordered(DestructionOrder& order) const;
  void condemn_ordered(const DyingList& dying, bool needs_marker);
  bool condemn_unlisted(DyingBatch& batch);
  void condemn_ownerless(DyingList& dying, bool needs_marker);
  void condemn_movable(DyingList& dying, bool needs_marker);
  void condemn_line(LineOfObjects line, bool needs_marker);
  void mark_unscanned(LineOfObjects line);
  void scan_now_and_then();
  void keep(Object* object);

  const RegionPool& pool_;
  Marker& marker_;
  Finalizers& finalizers_;
  WeakReferences& weak_references_;
  const Space* space_ = nullptr;
  std::array<std::atomic<bool>, 3> uses_added_executors_{};  // by DestructorKind
  DyingBatches unstarted_;
  DyingBatches started_;
  std::size_t steps_ = 0;
  std::size_t condemned_bytes_ = 0;
  std::size_t partial_orderings_ = 0;
};

}  // namespace tandem::detail
