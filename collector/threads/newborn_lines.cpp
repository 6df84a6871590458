#include "collector/threads/newborn_lines.h"

#include "collector/heap/line_set.h"
#include "collector/threads/grace_periods.h"
#include "collector/threads/phase.h"

namespace tandem::detail {

constinit std::atomic<const NewbornLines*> NewbornLines::watching_{nullptr};

NewbornLines::NewbornLines(arch::Bytes heap)
    : heap_(heap.data()), stamps_(heap.size() / kLineBytes) {
  watching_.store(this, std::memory_order_release);
  settle();
}

NewbornLines::~NewbornLines() {
  watching_.store(nullptr, std::memory_order_relaxed);  // the grace period orders it
  grace_periods.wait();
}

// A Scope of the new era drops its thread's buffers, and stamps their successors with the new
// round. So once the older Scopes have ended, nothing is being built in a line with an older stamp.
void NewbornLines::settle() {
  round_.fetch_add(1, std::memory_order_relaxed);  // the phase publishes it
  current_phase.start_era();
  grace_periods.wait();
}

std::atomic<std::uint8_t>* NewbornLines::stamp_of(const void* address) const {
  return reinterpret_cast<std::atomic<std::uint8_t>*>(stamps_.data()) +
         ((address_of(address) - address_of(heap_)) / kLineBytes);
}

// Relaxed, here and below: the store that publishes an object publishes its line's stamp.
void NewbornLines::stamp(const void* start, std::size_t bytes) const {
  const std::uint8_t round = round_.load(std::memory_order_relaxed);
  const auto* last = stamp_of(static_cast<const std::byte*>(start) + bytes - 1);
  for (auto* line = stamp_of(start); line <= last; ++line) {
    line->store(round, std::memory_order_relaxed);
  }
}

bool NewbornLines::is_built(const void* object) const {
  return stamp_of(object)->load(std::memory_order_relaxed) < round_.load(std::memory_order_relaxed);
}

}  // namespace tandem::detail
