#pragma once

// Lists of dying objects. They run through the objects' own records, so they take no memory however
// long they are.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "collector/heap/dying_record.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

// Objects that follow one another in a list often lie at even steps in memory. This guesses at one
// that is some way ahead, since the links themselves cannot be read ahead.
[[gnu::always_inline]] inline Object* next_dying(const Object* object, const DyingRecord& record) {
  constexpr std::uintptr_t kStepsAhead = 32;
  Object* next = record.next();
  __builtin_prefetch(
      pointer_at<void>(address_of(next) + (kStepsAhead * (address_of(next) - address_of(object)))),
      1);
  return next;
}

// Calls `function(Object*)` for `first` and all that follow it. It may link each into another list.
template <class Function>
void for_each_dying(Object* first, Function function) {
  while (Object* object = first) {
    first = next_dying(object, DyingRecord(object));
    function(object);
    give_way_after(1);
  }
}

struct DyingList {
  void push_front(Object* object, const DyingRecord& record) {
    record.set_next(std::exchange(first, object));
    if (size++ == 0) last = object;
  }
  void push_back(Object* object) {
    DyingRecord(object).set_next(nullptr);
    if (size++ == 0) {
      first = object;
    } else {
      DyingRecord(last).set_next(object);
    }
    last = object;
  }

  Object* first = nullptr;
  Object* last = nullptr;
  std::size_t size = 0;
};

}  // namespace tandem::detail
