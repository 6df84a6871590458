#pragma once

// Tells whether an object was made as a given type.

#include "tandem/array.h"

namespace tandem::detail {

template <class T>
concept HasTrailing = requires { typename T::trailing_type; };

template <class T>
[[gnu::visibility("hidden")]] const TypeInfo& type_of() {
  if constexpr (kIsArray<T>) {
    return kTypeInfo<typename T::element_type, Shape::array>;
  } else if constexpr (HasTrailing<T>) {
    return kTrailingTypeInfo<T>;
  } else {
    return kTypeInfo<T, Shape::object>;
  }
}

// Each shared library has a TypeInfo of its own for one type.
bool is_same_type(const TypeInfo& one, const TypeInfo& other);

}  // namespace tandem::detail
