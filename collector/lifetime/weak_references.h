#pragma once

// Decides what becomes of the weak cells that a trace reaches, and answers lock() meanwhile.
// trace/trace_ending.h settles the race between the two.

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "collector/heap/region_pool.h"
#include "collector/trace/tracer.h"

namespace tandem::detail {

class WeakReferences {
 public:
  WeakReferences(const RegionPool& pool, Tracer& tracer)
      : pool_(pool), tracer_(tracer), marker_(tracer.marker()) {}

  // For mutators; lock-free.
  void* lock(WeakCell& cell, Mutator& mutator);
  // Whether lock() is sure to return null from now on.
  [[nodiscard]] bool is_gone(WeakCell& cell) const;
  static void touch(WeakCell& cell);
  // A plain Scope cannot wait for a cycle, so this is how soft references go before a bad_alloc:
  // they read as null at once, and the next trace frees what they held.
  void expire_soft_references();

  // An inert object is dying, or its constructor threw. A trace clears the cells that lead to the
  // dying, so few programs ever have a cell with an inert target. Whoever may leave one says so
  // first, and from then on lock() looks out for them.
  [[nodiscard]] bool is_inert(const void* target) const;
  void expect_inert_targets();

  // The rest are the collector's.

  // Whenever the marker has run dry: marks from soft cells, the latest used first, while memory is
  // plentiful. The rest count as weak.
  void keep_soft_targets();

  // After keep_soft_targets(), if lock() calls keep the trace from ending. After each attempt to
  // end it, half of the weak cells that are left count as strong for this cycle, and at last all of
  // them do.
  void keep_all_targets();

  // Once the trace is over. Returns whether it cleared anything.
  bool clear();

  // After the marking from dying objects, which has cleared the cells that it needed to.
  void end_trace();

 private:
  // Null if the cell is_gone(). Any other result may still be dead, and may point to a base class
  // inside its object.
  void* target_of(WeakCell& cell) const;
  [[nodiscard]] bool has_expired(WeakCell& cell) const;
  [[nodiscard]] bool has_unreached_target(const WeakCell& cell) const;
  void concede(WeakCell& cell);
  template <class Function>
  void take_all_cells(Function function);

  const RegionPool& pool_;
  Tracer& tracer_;
  Marker& marker_;
  std::atomic<bool> has_inert_targets_{false};
  std::atomic<std::int64_t> expired_until_{0};  // relaxed: it guards no data
  std::size_t soft_limit_bytes_ = 0;            // 0 until this trace meets a soft cell
  int halvings_ = 0;                            // in this trace
  std::uint64_t halved_after_ = 0;              // which of TraceEnding's declarations
};

}  // namespace tandem::detail
