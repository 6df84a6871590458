#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "collector/heap/bits.h"
#include "collector/heap/side_memory.h"
#include "tandem/detail/header.h"

namespace tandem::detail {

// Numbers objects in the order in which they are first seen. It takes 16 to 32 bytes for each, a
// third of what std::unordered_map would, at a time when memory may be short.
class ObjectNumbers {
 public:
  using Number = std::uint32_t;

  // The object's number, and whether it is new. Throws std::bad_alloc.
  std::pair<Number, bool> insert(Object* object) {
    if (2 * objects_.size() >= table_.size()) grow();
    Number& entry = entry_for(object);
    if (entry != kEmpty) return {entry, false};
    objects_.push_back(object);
    entry = static_cast<Number>(objects_.size() - 1);
    return {entry, true};
  }

  [[nodiscard]] Object* operator[](Number number) const { return objects_[number]; }

 private:
  static constexpr Number kEmpty = UINT32_MAX;

  Number& entry_for(const Object* object) {
    for (std::size_t at = scramble(address_of(object));; ++at) {
      Number& entry = table_[at & (table_.size() - 1)];
      if (entry == kEmpty || objects_[entry] == object) return entry;
    }
  }

  void grow() {
    if (table_.size() > kEmpty) throw std::bad_alloc();
    table_.assign(table_.empty() ? 64 : 2 * table_.size(), kEmpty);
    for (Number number = 0; number < objects_.size(); ++number)
      entry_for(objects_[number]) = number;
  }

  SideVector<Object*> objects_;
  SideVector<Number> table_;
};

}  // namespace tandem::detail
