#pragma once

// Builds the FreezableType of each shape of object.

#include <cstddef>
#include <cstring>

#include "tandem/detail/frozen_containers.h"
#include "tandem/detail/type_of.h"
#include "tandem/string.h"
#include "tandem/trailing.h"

namespace tandem::detail {

template <class T>
void* allocate_zeroed(std::size_t elements) {
  const TypeInfo& type = type_of<T>();
  const std::size_t bytes = type.fixed_bytes + (elements * type.element_bytes);
  void* memory = nullptr;
  if constexpr (HasTrailing<T>) {
    constexpr std::size_t kAlignment = kTrailingTypeInfo<T>.alignment;
    memory = may_move<T>() ? allocate_movable<kAlignment>(cell_bytes_for(bytes))
                           : allocate_fixed(cell_bytes_for(bytes), kAlignment);
  } else {
    memory = allocate_object<T>();
  }
  write_header(or_throw(memory), Header(type, elements));
  return std::memset(memory, 0, bytes);
}

template <class T>
void* allocate_default([[maybe_unused]] std::size_t elements) {
  if constexpr (HasTrailing<T>) {
    return make_with_trailing<T>(elements);
  } else {
    return make<T>();
  }
}

// Anything but an Array or a String.
template <class T>
void describe_value(FreezableType& type) {
  type.bytes = sizeof(T);
  if constexpr (CanBeBytes<T>) {
    type.as_bytes = freezable_bytes<T>();
    type.allocate = type.allocate_zeroed = allocate_zeroed<T>;
  }
  if constexpr (!FrozenAsBytes<T> && PrivateAccess::has_default_constructor<T>()) {
    type.allocate = allocate_default<T>;
  }
  if constexpr (HasTrailing<T>) {
    type.described_element = describer<typename T::trailing_type>();
    type.max_elements = max_trailing<T>;
  }
  if constexpr (HasFrozenName<T>) {
    describe_named<T>(type);
  } else {
    FrozenValue<T>::describe(type);
  }
}

template <class T>
FreezableType describe_freezable() {
  FreezableType type;
  type.spelling = type_name<T>();
  type.is_checked = kChecked;
  type.info = &type_of<T>();
  if constexpr (std::same_as<T, String>) {
    describe_as(type, FrozenKind::array, "String");
    type.info = &type_of<Array<char>>();
    type.described_element = describer<char>();
    type.is_string = true;
  } else if constexpr (kIsArray<T>) {
    using E = typename T::element_type;
    describe_as(type, FrozenKind::array, "Array");
    type.described_element = describer<E>();
    type.allocate = [](std::size_t elements) -> void* { return make_array<E>(elements); };
    type.allocate_zeroed = type.allocate;
  } else {
    describe_value<T>(type);
  }
  return type;
}

}  // namespace tandem::detail
