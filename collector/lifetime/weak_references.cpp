#include "collector/lifetime/weak_references.h"

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "arch/linux/clock.h"

namespace tandem::detail {
namespace {

std::int64_t steady_nanoseconds() { return arch::Clock::now().time_since_epoch().count(); }

}  // namespace

// Relaxed, wherever `last_used` is touched: it only ranks cells.
void WeakReferences::touch(WeakCell& cell) {
  cell.last_used.store(steady_nanoseconds(), std::memory_order_relaxed);
}

void WeakReferences::expire_soft_references() {
  expired_until_.store(steady_nanoseconds(), std::memory_order_relaxed);
}

bool WeakReferences::has_expired(const WeakCell& cell) const {
  return cell.last_used.load(std::memory_order_relaxed) <=
         expired_until_.load(std::memory_order_relaxed);
}

void* WeakReferences::lock(WeakCell& cell, Mutator& mutator) {
  if (header_of(&cell).peek().type().strength == Strength::soft) {
    if (has_expired(cell)) {
      cell.clear();  // or another thread's touch() could bring it back
      return nullptr;
    }
    touch(cell);
  }
  void* const target = cell.target.load();
  if (target == nullptr) return nullptr;
  const RegionTable& table = pool_.table();
  const Object* object = table.object_at(stored_word(target));
  // A destructor may make a cell for a dying object, and at the end of a Heap reached objects die.
  if (header_of(object).peek().has(Header::kInert)) return nullptr;
  // A Scope that does not record either holds up the next trace, or came after the clearing.
  if (!mutator.phase.records() || table.counts_as_reached(object)) return target;
  reach(Point::locking_unreached);
  if (!tracer_.ending().try_reopen()) {
    cell.clear();  // as the collector is about to, unless only a dying object has the cell
    return nullptr;
  }
  tracer_.recollection().record(stored_word(target), mutator.stream);
  return target;
}

void WeakReferences::keep_soft_targets() {
  ReachedCells& cells = marker_.reached_cells();
  if (cells.soft.empty()) return;
  // Soft data may fill half of what the rest leaves, so that the program has room to run.
  if (soft_limit_bytes_ == 0) {
    soft_limit_bytes_ = (pool_.capacity_bytes() + marker_.live_bytes()) / 2;
  }

  SideVector<std::pair<std::int64_t, WeakCell*>> by_last_use;
  bool has_room = true;
  cells.soft.drain([&](WeakCell& cell) {
    cells.weak.push(cell);
    if (!has_room || has_expired(cell)) return;
    try {
      by_last_use.emplace_back(cell.last_used.load(std::memory_order_relaxed), &cell);
    } catch (const std::bad_alloc&) {
      has_room = false;
    }
  });
  // The order matters only if some may have to go, and then each must be weighed before the next.
  const bool all_fit = pool_.used_bytes() <= soft_limit_bytes_;
  if (!all_fit) std::ranges::sort(by_last_use, std::greater());
  for (const auto& [last_use, cell] : by_last_use) {
    if (marker_.live_bytes() >= soft_limit_bytes_) break;
    marker_.shade_from(cell->target);
    if (!all_fit) marker_.scan_shaded();
  }
}

template <class Function>
void WeakReferences::take_all_cells(Function function) {
  ReachedCells& cells = marker_.reached_cells();
  cells.weak.drain(function);
  cells.soft.drain(function);
  cells.ephemerons.take_all(function);
}

void WeakReferences::keep_all_targets() {
  take_all_cells([this](WeakCell& cell) {
    marker_.shade_from(cell.target);
    marker_.shade_from(cell.dependent);
  });
}

bool WeakReferences::clear() {
  bool cleared = false;
  take_all_cells([&](WeakCell& cell) {
    const Object* target = marker_.heal(cell.target);
    if (target != nullptr && marker_.has_reached(target)) return;
    cell.clear();
    cleared = true;
  });
  reach(Point::weak_cleared);
  return cleared;
}

void WeakReferences::end_trace() {
  take_all_cells([](WeakCell& cell) { cell.clear(); });
  marker_.reached_cells().ephemerons.shrink();
  soft_limit_bytes_ = 0;
}

}  // namespace tandem::detail
