#pragma once

// Where the marker lists the weak cells whose targets it has not reached, until WeakReferences
// decides what becomes of them (see lifetime/).

#include <cstddef>
#include <utility>

#include "collector/workers/give_way.h"
#include "collector/workers/work_list.h"
#include "tandem/abi/weak_cell.h"

namespace tandem::detail {

// Weak cells, linked through themselves so that a trace allocates nothing for them.
class CellList {
 public:
  void push(WeakCell& cell) { cell.next = std::exchange(first_, &cell); }
  [[nodiscard]] bool empty() const { return first_ == nullptr; }

  // Empties the list, and calls `function(WeakCell&)` for each cell, which it may push anywhere.
  template <class Function>
  void drain(Function function) {
    for (WeakCell* cell = std::exchange(first_, nullptr); cell != nullptr;) {
      function(*std::exchange(cell, cell->next));
      give_way_after(1);
    }
  }

  template <class Function>
  void for_each(Function function) const {
    for (WeakCell* cell = first_; cell != nullptr; cell = cell->next) {
      function(*cell);
      give_way_after(1);
    }
  }

 private:
  WeakCell* first_ = nullptr;
};

// Ephemerons by the keys that they wait for. Looking them up as each key is reached, and not in
// passes over all of them, is what keeps a long chain linear.
class WaitingEphemerons {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }

  void add(const Object* key, WeakCell& cell);

  // Calls `function(WeakCell&)` for the cells that wait for `key`, and forgets them.
  template <class Function>
  void take(const Object* key, Function function) {
    CellList& bucket = bucket_of(address_of(key));
    bucket.drain([&](WeakCell& cell) {
      if (key_of(cell) != key) {
        bucket.push(cell);
        return;
      }
      --size_;
      function(cell);
    });
  }

  template <class Function>
  void take_all(Function function) {
    if (std::exchange(size_, 0) == 0) return;
    for (CellList& bucket : buckets_) {
      bucket.drain(function);
      give_way_after(1);
    }
  }

  template <class Function>
  void for_each(Function function) const {
    for (const CellList& bucket : buckets_) {
      bucket.for_each(function);
      give_way_after(1);
    }
  }

  // Gives back the memory of an empty table.
  void shrink();

 private:
  static constexpr std::size_t kFewestBuckets = 64;

  static const Object*& key_of(WeakCell& cell) {
    return static_cast<EphemeronCell&>(cell).awaited_key;
  }
  CellList& bucket_of(std::uintptr_t key);
  void grow();

  WorkList<CellList> buckets_{kFewestBuckets, {}};
  std::size_t size_ = 0;
  std::size_t next_growth_ = kFewestBuckets;
};

// The cells that a trace has reached, and whose targets it had not reached then.
struct ReachedCells {
  CellList weak;
  CellList soft;
  WaitingEphemerons ephemerons;
};

}  // namespace tandem::detail
