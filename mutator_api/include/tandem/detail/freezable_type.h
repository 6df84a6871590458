#pragma once

// What freeze() and thaw() need to know of a user's type.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tandem/freezable.h"
#include "tandem/visitor.h"

namespace tandem::detail {

// An object's fixed part, or one of its elements.
struct FreezablePart {
  std::size_t bytes = 0;  // padding may follow
  void (*visit)(const void* value, Visitor& visitor) = nullptr;
  checked::ClearPadding clear_padding = nullptr;
};

// Inside a Scope, a container within `value`, which is `owner` or one of its elements.
struct ContainerPlace {
  void* owner;
  std::byte* value;
  std::size_t offset;
};

// A container is frozen as an Array of its contents, and filled again from one. So no file can
// forge its parts, and its hashes are this program's.
struct FreezableContainer {
  std::size_t bytes = 0;
  std::string_view contents_spelling;
  // Null for an empty container.
  void* (*copy_contents)(ContainerPlace place) = nullptr;
  // Throws std::logic_error for contents that it cannot hold.
  void (*refill)(ContainerPlace place, const void* contents) = nullptr;
};

struct FreezableType;
using DescribeFreezable = FreezableType (*)();

struct FreezableType {
  std::string name;
  std::string_view spelling;  // as a TypedSlotSink is told it
  const TypeInfo* info = nullptr;
  FreezablePart fixed;
  FreezablePart element;
  FreezableContainer container;  // if it is one
  bool is_string = false;        // then it is described as an Array of char
  std::size_t max_elements = SIZE_MAX;
  // Zeroed, with its header. Null at the cap.
  void* (*allocate)(std::size_t elements) = nullptr;
  // Null if every value is valid.
  bool (*is_valid)(const void* object) = nullptr;
  bool (*are_valid)(const void* object, std::size_t first, std::size_t count) = nullptr;
  std::vector<DescribeFreezable> refers_to;
};

template <class T>
FreezablePart freezable_part() {
  FreezablePart part{.bytes = sizeof(T)};
  if constexpr (std::is_class_v<T>) part.clear_padding = check::clear_padding<T>;
  if constexpr (HasReferences<T>) {
    part.visit = [](const void* value, Visitor& visitor) {
      visitor(*static_cast<const T*>(value));
    };
  }
  return part;
}

template <class T>
FreezableType describe_freezable();

template <class... Listed>
std::vector<DescribeFreezable> describers(Types<Listed...> /*list*/) {
  return {describe_freezable<std::remove_cv_t<Listed>>...};
}

}  // namespace tandem::detail
