#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mutator_api/freeze/object_list.h"

namespace tandem::detail {

// Numbers objects in the order in which it meets them. It finds them by identity hash and not by
// address, so they may move between one Scope and the next.
class ObjectIndex {
 public:
  static constexpr std::size_t kMaxObjects = std::size_t{1} << 31;

  // Inside a Scope. An object that is new here gets the next number.
  std::size_t number_of(Object* object);

  // Needs no Scope. Does now the rehashing that `more` new objects would cause.
  void make_room(std::size_t more);

  [[nodiscard]] const ObjectList& objects() const { return objects_; }

 private:
  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t count = 0;  // the object's number plus one, or 0 if the entry is free
  };

  ObjectList objects_;
  std::vector<Entry> entries_;  // open addressing; a power of two, and at most three quarters full
};

}  // namespace tandem::detail
