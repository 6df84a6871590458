#pragma once

// Named points in the protocols. Tests run a thread to one and park it there.

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tandem::detail {

enum class Point : std::uint8_t {
  // The collector, in a grace period.
  fencing_threads,  // membarrier is next
  // The collector, tracing.
  recording_on,      // and its grace period is over
  new_objects_live,  // likewise; no root has been read
  roots_read,
  marker_healing,  // between reading an old address and healing its slot
  claims_read,     // after an ending grace period; the streams are next
  trace_ending,    // nothing is left, and the grace period is next
  weak_cleared,
  trace_over,
  swept,
  // The collector, moving small objects.
  older_scopes_ended,  // in each round; the claims are next
  evacuation_armed,    // and its grace periods are over
  object_copied,       // the forwarding address is not installed yet
  holds_cleared,       // the grace period is next
  evacuation_over,
  // The collector, moving a body.
  body_tagged,  // and its grace period is over
  lines_taken,  // their queued bits are clear, and they are not copied yet
  lines_copied,
  body_copied_once,
  gate_seen_empty,  // the compare-and-swap that closes it is next
  gate_closed,      // the forwarding word is not swapped yet
  body_swapped,
  // The collector, with a nursery.
  nursery_opened,
  regions_promoted,  // their stores are remembered from now on, and the grace period is next
  nursery_unmarked,  // in a nested cycle; the grace period is next
  nursery_marked,    // by a nested cycle; its sweep is next
  cycle_over,
  // A mutator.
  before_hold,
  before_heal,
  store_recorded,     // the recorded bit is set, and the stream has no entry yet
  locking_unreached,  // a lock() has found its object unmarked
  before_gate,        // it has seen the tag
  inside_gate,
  before_queueing,  // it has written the old body
  before_history,   // it has set the queued bits
  found_gate_closed,
  execution_stream_full,
  history_stream_full,
  slot_log_full,
  claims_published,  // it is about to leave its read section
  between_sections,  // of a LongScope
  found_no_room,     // in a space's open regions; taking a new one is next
  carving_region,    // it has a region to itself
};
inline constexpr std::size_t kPointCount = static_cast<std::size_t>(Point::carving_region) + 1;

using PointHook = void (*)(Point);
extern constinit std::atomic<PointHook> point_hook;

[[gnu::always_inline]] inline void reach(Point point) {
  // Acquire, to see what the test prepared for its hook.
  if (const PointHook hook = point_hook.load(std::memory_order_acquire)) [[unlikely]] {
    hook(point);
  }
}

}  // namespace tandem::detail
