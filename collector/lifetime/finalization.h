#pragma once

#include <cstdint>
#include <list>

#include "collector/lifetime/finalizer_thread.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

// Finds the dead objects that have destructors, and keeps what they reach until those have run.
class Finalization {
 public:
  enum class Condemn : std::uint8_t { unreached, all };

  Finalization(const RegionTable& table, Marker& marker, const Reporter& reporter)
      : table_(table), marker_(marker), thread_(reporter) {}

  // With the roots: shades what earlier traces found dead, unless its destructors have run.
  void shade_dying();

  // At the end of marking.
  void condemn(Condemn which);

  // Once no Scope records any more: starts the destructors of what condemn() found.
  void start_destructors();

  [[nodiscard]] FinalizerThread& thread() { return thread_; }

 private:
  void fill(DyingBatch& batch, SideVector<Slot*>& handles, Condemn which);
  void shade(const DyingBatch& batch);

  const RegionTable& table_;
  Marker& marker_;
  std::list<DyingBatch> batches_;
  DyingBatch* unstarted_ = nullptr;
  FinalizerThread thread_;
};

}  // namespace tandem::detail
