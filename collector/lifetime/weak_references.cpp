#include "collector/lifetime/weak_references.h"

#include <functional>
#include <new>
#include <utility>

#include "arch/linux/clock.h"
#include "collector/support/bits.h"
#include "collector/workers/work_list.h"

namespace tandem::detail {
namespace {

constexpr std::uint32_t kReopeningsBeforeRecording = 3;

// Each halving costs a grace period. After this many, so few cells are left that all may be kept.
constexpr int kMostHalvings = 16;

std::int64_t steady_nanoseconds() { return arch::Clock::now().time_since_epoch().count(); }

bool is_soft(const WeakCell& cell) {
  return header_of(&cell).peek().type().strength == Strength::soft;
}

// Of a soft cell. Relaxed, wherever it is touched: it only ranks cells.
std::atomic<std::int64_t>& last_use_of(WeakCell& cell) {
  return static_cast<SoftCell&>(cell).last_used;
}

}  // namespace

void WeakReferences::touch(WeakCell& cell) {
  last_use_of(cell).store(steady_nanoseconds(), std::memory_order_relaxed);
}

void WeakReferences::expire_soft_references() {
  // The time only rises. Otherwise a thread with an older reading would revive expired references.
  const std::int64_t now = steady_nanoseconds();
  std::int64_t seen = expired_until_.load(std::memory_order_relaxed);
  while (seen < now &&
         !expired_until_.compare_exchange_weak(seen, now, std::memory_order_relaxed)) {
  }
}

bool WeakReferences::has_expired(WeakCell& cell) const {
  return last_use_of(cell).load(std::memory_order_relaxed) <=
         expired_until_.load(std::memory_order_relaxed);
}

// Relaxed: it is set before the exception leaves make(), the cell is published, or a destructor
// starts. A thread can be sure that a target is inert only by way of one of those.
void WeakReferences::expect_inert_targets() {
  if (has_inert_targets_.load(std::memory_order_relaxed)) return;  // every lock() reads the line
  has_inert_targets_.store(true, std::memory_order_relaxed);
}

// The cell is likely to miss the cache. The target's header would be a second miss after that one,
// so it is read only once the Heap has had a reason.
[[gnu::always_inline]] inline void* WeakReferences::target_of(WeakCell& cell) const {
  if (is_soft(cell) && has_expired(cell)) [[unlikely]] {
    cell.clear();  // or another thread's touch() could bring it back
    return nullptr;
  }
  void* const target = cell.target.load();
  if (target != nullptr && has_inert_targets_.load(std::memory_order_relaxed)) [[unlikely]] {
    if (is_inert(target)) return nullptr;
  }
  return target;
}

bool WeakReferences::is_inert(const void* target) const {
  const Header header = header_of(pool_.table().object_at(stored_word(target))).peek();
  return header.has(Header::kInert);
}

bool WeakReferences::is_gone(WeakCell& cell) const { return target_of(cell) == nullptr; }

void* WeakReferences::lock(WeakCell& cell, Mutator& mutator) {
  void* const target = target_of(cell);
  if (target == nullptr) return nullptr;
  if (is_soft(cell)) touch(cell);
  const RegionTable& table = pool_.table();
  // A fresh object must not be recorded: the end of the Scope may rewind it.
  if (is_fresh(target)) return target;
  // A Scope that does not record is safe. Either it began before the trace, which waits for it to
  // end, or it began after the cells of dead objects were cleared.
  if (!mutator.phase.records() || table.counts_as_reached(table.object_at(stored_word(target))))
    return target;
  reach(Point::locking_unreached);
  if (!tracer_.ending().try_reopen()) {
    cell.clear();  // as the collector is about to, unless only a dying object has the cell
    return nullptr;
  }
  // Recording keeps the object for this cycle even if the Scope only looks at it. So it is done
  // only for a trace that cannot end otherwise, because some unreached objects are locked all the
  // time.
  if (tracer_.ending().reopenings() >= kReopeningsBeforeRecording) {
    tracer_.recollection().record(stored_word(target), mutator.stream);
  }
  return target;
}

void WeakReferences::keep_soft_targets() {
  ReachedCells& cells = marker_.reached_cells();
  if (cells.soft.empty()) return;
  // Soft data may fill half of what the rest leaves, so that the program has room to run.
  if (soft_limit_bytes_ == 0) {
    soft_limit_bytes_ = (pool_.capacity_bytes() + marker_.live_bytes()) / 2;
  }

  WorkList<std::pair<std::int64_t, WeakCell*>> by_last_use;
  bool has_room = true;
  cells.soft.drain([&](WeakCell& cell) {
    cells.weak.push(cell);
    if (!has_room || has_expired(cell)) return;
    try {
      by_last_use.push_back({last_use_of(cell).load(std::memory_order_relaxed), &cell});
    } catch (const std::bad_alloc&) {
      has_room = false;
    }
  });
  // The order matters only if some may have to go, and then each must be weighed before the next.
  const bool all_fit = pool_.used_bytes() <= soft_limit_bytes_;
  if (!all_fit) by_last_use.sort(std::greater());
  for (const auto& [last_use, cell] : by_last_use) {
    if (marker_.live_bytes() >= soft_limit_bytes_) break;
    marker_.shade_from(cell->target);
    if (!all_fit) marker_.scan_shaded();
    give_way_after(1);
  }
}

template <class Function>
void WeakReferences::take_all_cells(Function function) {
  ReachedCells& cells = marker_.reached_cells();
  cells.weak.drain(function);
  cells.soft.drain(function);
  cells.ephemerons.take_all(function);
}

bool WeakReferences::has_unreached_target(const WeakCell& cell) const {
  const Object* target = marker_.heal(cell.target);
  return target != nullptr && !marker_.has_reached(target);
}

// A soft cell that gets here has had no room. Were it kept, a busy cache would grow to the cap.
void WeakReferences::concede(WeakCell& cell) {
  if (is_soft(cell) && has_unreached_target(cell)) {
    cell.clear();
  } else {
    marker_.shade_from(cell.target);
    marker_.shade_from(cell.dependent);
  }
}

// Keeps half of the targets at a time. If it kept all at once, a table that is in constant use
// would never lose a dead entry.
void WeakReferences::keep_all_targets() {
  if (halvings_ == kMostHalvings) {
    take_all_cells([this](WeakCell& cell) { concede(cell); });
    return;
  }
  const std::uint64_t attempt = tracer_.ending().declarations();
  if (std::exchange(halved_after_, attempt) == attempt) return;
  ++halvings_;
  std::uint64_t draw = attempt << 32;  // so that no cell is the one to be kept in every cycle
  const auto concede_half = [&](WeakCell& cell) {
    if (has_unreached_target(cell) && (is_soft(cell) || scramble(++draw) % 2 == 0)) concede(cell);
  };
  marker_.reached_cells().weak.for_each(concede_half);
  marker_.reached_cells().ephemerons.for_each(concede_half);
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
  halvings_ = 0;
}

}  // namespace tandem::detail
