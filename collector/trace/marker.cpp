#include "collector/trace/marker.h"

#include <algorithm>
#include <array>
#include <utility>

#include "collector/heap/invariant.h"
#include "collector/spaces/body_space.h"

namespace tandem::detail {
namespace {

// An object waits this many scans between the prefetch of its header and its own scan.
constexpr std::size_t kPrefetchDistance = 16;

// A large array is scanned in pieces, so that it does not flood the stack.
constexpr std::size_t kPieceBytes = std::size_t{8} << 10;

}  // namespace

void Marker::begin_trace() {
  live_arrays_ = nullptr;
  live_bytes_ = 0;
}

Object* Marker::heal(const Slot& slot) const {
  const StoredWord word = slot.peek();
  if (!table_.contains(word)) return nullptr;
  Object* object = table_.object_at(word);
  // Relaxed, and peek(): the collector wrote the flag and the forwarding address itself.
  if (!evacuation_flag(word).load(std::memory_order_relaxed)) return object;
  const Header header = header_of(object).peek();
  if (!header.has(Header::kForwarded)) return object;
  reach(Point::marker_healing);
  slot.heal(word, moved_reference(word, header));
  return header.forwardee();
}

void Marker::shade(Object* object) {
  const ObjectBit mark = table_.mark_bit(object);
  if (mark.is_set()) return;
  if (depth_ == stack_.size()) [[unlikely]] {
    recollection_.defer(object);
    return;
  }
  mark.set();
  stack_[depth_++] = object;
}

void Marker::shade_from(const Slot& slot) {
  if (Object* object = heal(slot)) shade(object);
}

[[gnu::flatten]] void Marker::consume(std::span<const Slot* const> slots) {
  for (const Slot* slot : slots) shade_from(*slot);
}

bool Marker::drain() {
  for (bool worked = false;; worked = true) {
    recollection_.drain([this](Object* object) { shade(object); });
    if (depth_ == 0) return worked;
    scan_shaded();
  }
}

void Marker::scan_shaded() {
  drain_stack();
  while (unscanned_arrays_ != nullptr) {
    scan_piece_of_array();
    drain_stack();
  }
}

void Marker::drain_stack() {
  std::array<Object*, kPrefetchDistance> queue{};
  std::size_t queued = 0;
  std::size_t scanned = 0;
  for (;;) {
    for (; depth_ != 0 && queued - scanned < queue.size(); ++queued) {
      Object* object = stack_[--depth_];
      __builtin_prefetch(&header_of(object));
      __builtin_prefetch(object);
      queue[queued % queue.size()] = object;
    }
    if (scanned != queued) {
      scan(queue[scanned++ % queue.size()]);
    } else {
      flush();
      if (depth_ == 0) return;
    }
  }
}

void Marker::scan(Object* object) {
  Region& region = table_.region_of(object);
  check_invariant(region.current_space() != Space::none, "no-reference-to-free-memory");
  const Header header = header_of(object).peek();
  const TypeInfo& type = header.type();
  const std::size_t bytes = region.cells.bytes != 0 ? region.cells.bytes : header.cell_bytes();
  region.live_bytes += bytes;
  live_bytes_ += bytes;
  if (!cells_.ephemerons.empty()) [[unlikely]] {
    cells_.ephemerons.take(object, [this](const WeakCell& cell) { shade_from(cell.dependent); });
  }

  if (header.is_large_array()) [[unlikely]] {
    auto& array = *reinterpret_cast<LargeArray*>(object);
    BodySpace::mark(table_, array.forwarding.load().body(), array.body_bytes());
    live_bytes_ += array.body_bytes();
    array.next_live = std::exchange(live_arrays_, &array);
    if (type.visit == nullptr) return;
    array.scanned_elements = 0;
    array.next_unscanned = std::exchange(unscanned_arrays_, &array);
  } else if (type.visit != nullptr && !header.has(Header::kInert)) {
    type.visit(object, header.length(), *this);
  } else if (type.strength != Strength::strong) [[unlikely]] {
    scan_cell(*reinterpret_cast<WeakCell*>(object), type.strength);
  }
}

void Marker::scan_cell(WeakCell& cell, Strength strength) {
  const Object* target = heal(cell.target);
  if (target == nullptr) {
    cell.clear();
  } else if (has_reached(target)) {
    shade_from(cell.dependent);
  } else if (strength == Strength::ephemeron) {
    cells_.ephemerons.add(target, cell);
  } else {
    (strength == Strength::soft ? cells_.soft : cells_.weak).push(cell);
  }
}

// No body moves during a trace (invariant no-copy-in-trace).
void Marker::scan_piece_of_array() {
  LargeArray& array = *unscanned_arrays_;
  const TypeInfo& type = array.type();
  const std::size_t count =
      std::min(array.length - array.scanned_elements, divide_up(kPieceBytes, type.element_bytes));
  type.visit(array.forwarding.load().body() + (array.scanned_elements * type.element_bytes), count,
             *this);
  array.scanned_elements += count;
  if (array.scanned_elements == array.length) unscanned_arrays_ = array.next_unscanned;
}

}  // namespace tandem::detail
