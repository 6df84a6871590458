#pragma once

#include <type_traits>

#include "tandem/detail/check.h"

namespace tandem::detail {

// Stands for a managed object of any type.
struct Opaque {};

// Its address names a type, with no need of RTTI.
template <class T>
inline char opaque_tag = 0;

struct TypedOpaque {
  template <class T>
  static TypedOpaque of(T* object) noexcept {
    static_assert(!std::is_const_v<T>, "tandem: a Stub or a pair takes a pointer to non-const");
    return {reinterpret_cast<Opaque*>(check::kept(object)), &opaque_tag<T>};
  }

  // Throws std::invalid_argument if it was made from another type.
  template <class T>
  [[nodiscard]] T* as() const {
    if (object != nullptr && tag != &opaque_tag<std::remove_cv_t<T>>) throw_wrong_type();
    return check::obtained(reinterpret_cast<T*>(object));
  }

  [[noreturn]] static void throw_wrong_type();

  Opaque* object = nullptr;
  const void* tag = nullptr;
};

}  // namespace tandem::detail
