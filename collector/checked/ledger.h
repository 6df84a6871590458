#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "collector/checked/address_set.h"
#include "tandem/detail/checked.h"

namespace tandem::detail::checked {

// An address inside a managed object.
struct Place {
  const void* object;
  const void* value;  // what one call of `visit` covers: the object, or one element of it
  const void* address;

  [[nodiscard]] const TypeInfo& type() const { return header_of(object).peek().type(); }

  // The length that `visit` takes for `value`.
  [[nodiscard]] std::size_t length() const {
    return type().fixed_bytes == 0 ? 1 : header_of(object).peek().length();
  }

  // "offset 8 of Order", or "offset 8 of an element of an Array<Order>".
  [[nodiscard]] std::string describe() const;
};

// What checked code has done in one Scope. Everything here stays in place until that Scope ends.
class Ledger {
 public:
  struct View {
    const void* id;
    const void* array;
    const void* first;
    std::size_t bytes;
  };
  struct Movable {
    const void* object;
    ClearPadding clear_padding;
  };

  // The calling thread's. Null outside a Scope, and inside a `visit`.
  static Ledger* current();

  // `pointer` is in the heap.
  void obtain(const void* pointer);

  // Empty unless `address`, which is in the heap, is in an open view, or in an object that is
  // pinned or that this Scope obtained.
  std::optional<Place> locate(const void* address);

  void note_store(const Place& slot) {
    if (stored_slots_.insert(slot.address)) stores_.push_back(slot);
  }
  [[nodiscard]] bool has_stored_to(const void* slot) const { return stored_slots_.contains(slot); }
  std::vector<Place>& stores() { return stores_; }
  std::vector<View>& views() { return views_; }
  std::vector<Movable>& new_movables() { return new_movables_; }

  void clear();

 private:
  const void* object_around(const void* address);

  AddressSet objects_;
  AddressSet stored_slots_;
  std::vector<Place> stores_;
  std::vector<View> views_;
  std::vector<Movable> new_movables_;
};

// While one lives, its thread is running a `visit`, which may read Members without a Scope.
class Visiting {
 public:
  Visiting() { ++depth_; }
  Visiting(const Visiting&) = delete;
  Visiting& operator=(const Visiting&) = delete;
  ~Visiting() { --depth_; }

  static bool is_under_way() { return depth_ != 0; }

 private:
  static inline constinit thread_local unsigned depth_ = 0;
};

// For a thread in a Scope, or the collector.
bool is_in_heap(const void* address);

// Whether some Pin holds exactly this pointer. It needs no Scope.
bool is_pinned(const void* pointer);

}  // namespace tandem::detail::checked
