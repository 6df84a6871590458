// Makes weak cells, and passes their calls to the current Heap's WeakReferences (see lifetime/).

#include "tandem/abi/weak_cell.h"

#include <new>
#include <stdexcept>

#include "collector/runtime/runtime.h"
#include "tandem/abi/allocation.h"

namespace tandem::detail {
namespace {

template <class Cell, Strength TheStrength>
constexpr TypeInfo kCellType{.fixed_bytes = sizeof(Cell),
                             .element_bytes = 0,
                             .alignment = alignof(Cell),
                             .visit = nullptr,
                             .destroy = nullptr,
                             .name = "weak reference",
                             .strength = TheStrength};

template <class Cell, Strength TheStrength>
WeakCell* new_cell(const void* target) {
  require_scope("making a weak reference");
  const RegionTable& table = Runtime::current().parts.pool.table();
  if (target != nullptr && !table.contains(stored_word(target))) {
    throw std::invalid_argument(
        "tandem: a weak reference was given a pointer outside the heap; give it one from make()");
  }
  // A destructor may make a cell for a dying object.
  WeakReferences& weak = Runtime::current().parts.weak_references;
  if (target != nullptr && weak.is_inert(target)) weak.expect_inert_targets();
  void* memory = allocate_movable<alignof(Cell)>(cell_bytes_for(sizeof(Cell)));
  if (memory == nullptr) throw_heap_is_full();
  write_header(memory, Header(kCellType<Cell, TheStrength>, 0));
  auto* cell = ::new (memory) Cell;
  cell->target.store(target);
  return cell;
}

}  // namespace

WeakCell* WeakCell::make(Strength strength, const void* target) {
  if (strength != Strength::soft) return new_cell<WeakCell, Strength::weak>(target);
  WeakCell* cell = new_cell<SoftCell, Strength::soft>(target);
  WeakReferences::touch(*cell);
  return cell;
}

WeakCell* WeakCell::make_ephemeron(const void* key, const void* value) {
  WeakCell* cell = new_cell<EphemeronCell, Strength::ephemeron>(key);
  if (key != nullptr) cell->set_value(value);
  return cell;
}

bool WeakCell::has_expired() noexcept {
  return Runtime::current().parts.weak_references.is_gone(*this);
}

void* WeakCell::lock() noexcept {
  return Runtime::current().parts.weak_references.lock(*this, *this_thread.mutator);
}

}  // namespace tandem::detail
