#pragma once

// Builds the FreezableType of each shape of object.

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "tandem/detail/frozen_containers.h"
#include "tandem/detail/type_of.h"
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
  if (memory == nullptr) return nullptr;
  write_header(memory, Header(type, elements));
  return std::memset(memory, 0, bytes);
}

template <class T>
void describe_fixed_part(FreezableType& type) {
  type.fixed = freezable_part<T>();
  type.refers_to = FrozenValue<T>::refers_to();
  type.allocate = allocate_zeroed<T>;
  if constexpr (kIsContainer<T>) type.container = freezable_container<T>();
  if constexpr (HasValidity<T>) {
    type.is_valid = [](const void* object) {
      return is_valid_value(*check::obtained(static_cast<const T*>(object)));
    };
  }
}

// T is an Array of E, or ends in some.
template <class T, class E>
void describe_elements(FreezableType& type) {
  type.element = freezable_part<E>();
  for (const DescribeFreezable listed : element_refers_to<E>()) type.refers_to.push_back(listed);
  if constexpr (kIsArray<T>) {
    type.allocate = [](std::size_t elements) -> void* { return try_make_array<E>(elements); };
  } else {
    type.max_elements = max_trailing<T>;
  }
  if constexpr (HasValidity<E>) {
    type.are_valid = [](const void* object, std::size_t first, std::size_t count) {
      const T* whole = check::obtained(static_cast<const T*>(object));
      if constexpr (kIsArray<T>) {
        const auto view = whole->read(first, count);
        return std::all_of(view.begin(), view.end(), is_valid_value<E>);
      } else {
        return std::ranges::all_of(trailing(whole).subspan(first, count), is_valid_value<E>);
      }
    };
  }
}

template <class T>
FreezableType describe_freezable() {
  FreezableType type;
  type.name = FrozenValue<T>::name();
  type.spelling = type_name<T>();
  if constexpr (std::same_as<T, String>) {
    type.info = &type_of<Array<char>>();
    type.element = freezable_part<char>();
    type.is_string = true;
  } else if constexpr (kIsArray<T>) {
    type.info = &type_of<T>();
    describe_elements<T, typename T::element_type>(type);
  } else {
    type.info = &type_of<T>();
    describe_fixed_part<T>(type);
    if constexpr (HasTrailing<T>) describe_elements<T, typename T::trailing_type>(type);
  }
  return type;
}

}  // namespace tandem::detail
