#pragma once

#include "collector/lifetime/dying_batch.h"
#include "collector/lifetime/finalizers.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

// Finds the dead objects that have destructors, and keeps what they reach until those have run. A
// trace calls these in the order of their declarations.
class Finalization {
 public:
  Finalization(const RegionTable& table, Marker& marker, Finalizers& finalizers)
      : table_(table), marker_(marker), finalizers_(finalizers) {}

  // With the roots: shades what earlier traces found dead, unless its destructors have run.
  void shade_dying();

  // Whenever the marker has run dry. A destructor may have published its object, which has no
  // `visit` any more: this stands in for it, so that even such an object cannot corrupt the heap.
  void shade_from_resurrected();

  // Whether condemn() may find anything.
  [[nodiscard]] bool has_candidates(Dead dead) const;

  // Once no weak cell can give out a dead object.
  void condemn(Dead dead);

  // Once no Scope records any more.
  void start_destructors();

 private:
  // Calls `function(Slot& handle, Object*)` for each dead object whose destructor has yet to run.
  template <class Function>
  void for_each_candidate(Dead dead, Function function) const;

  void shade(const DyingBatch& batch);
  void condemn_some_unowned();
  void forget_unreached_destroyed();

  const RegionTable& table_;
  Marker& marker_;
  Finalizers& finalizers_;
  DyingBatches unstarted_;
  DyingBatches started_;
  DyingBatches destroyed_;  // until a trace finds that nothing refers to them
};

}  // namespace tandem::detail
