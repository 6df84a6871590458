#include "collector/plans/mechanisms.h"

#include <algorithm>

#include "arch/linux/memory_limit.h"
#include "collector/pacing/cycle_signals.h"
#include "collector/threads/grace_periods.h"

namespace tandem::detail {
namespace {

// Spare addresses cost nothing, and let a large body find adjacent regions in a scattered heap.
std::size_t address_space_for(std::size_t cap_bytes) {
  return std::clamp(arch::address_space_limit() / 4, cap_bytes, 4 * cap_bytes);
}

}  // namespace

Mechanisms::Mechanisms(const Options& options)
    : reporter(options.report),
      pool({.cap_bytes = options.max_heap_bytes,
            .address_space_bytes = address_space_for(options.max_heap_bytes),
            .huge_pages = options.huge_pages,
            .poison = options.stress}),
      finalizers(reporter, options.executor),
      governor(pool, options.max_admission_wait) {}

void Mechanisms::trace(Dead dead) {
  tracer.begin();
  finalization.shade_dying();
  tracer.mark_to_end([this](bool is_overdue) {
    finalization.shade_from_resurrected();
    weak_references.keep_soft_targets();
    if (is_overdue) weak_references.keep_all_targets();
  });
  // Or a lock() that has read its cell would take the mark of a dying object for a sign of life.
  if (weak_references.clear() && finalization.has_candidates(dead)) grace_periods.wait();
  finalization.condemn(dead);
  weak_references.end_trace();
  tracer.end_marking();
  sanitizer::release(&pool);  // the last uses of what is dead come before its next
  finalization.start_destructors();
}

void Mechanisms::end_sweeping() {
  cycle_signals.announce_sweep();
  Tracer::end_sweeping();
}

}  // namespace tandem::detail
