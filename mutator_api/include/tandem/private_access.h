#pragma once

// The one place from which Tandem calls into a user's type, so that one friend declaration is
// enough.

#include <new>
#include <utility>

#include "tandem/abi/version.h"

namespace tandem {

class Visitor;

// A class that declares `friend tandem::PrivateAccess;` may keep its constructors, its destructor
// and its `visit` private. The functions here are not API.
class PrivateAccess {
 public:
// An aggregate may be given its first fields alone. A literal such as 10 is no constant once it has
// been forwarded, so it would draw a warning as a size.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wsign-conversion"
  // Parentheses come first, so that (10, 0) never means {10, 0} to a type that takes both. Braces
  // are for aggregates, which some compilers cannot yet initialise with parentheses, and for lists.
  template <class T, class... Args>
  [[gnu::always_inline]] static T* call_constructor(void* memory, Args&&... args) {
    if constexpr (requires { ::new (memory) T(std::forward<Args>(args)...); }) {
      return ::new (memory) T(std::forward<Args>(args)...);
    } else {
      return ::new (memory) T{std::forward<Args>(args)...};
    }
  }
#pragma GCC diagnostic pop

  template <class T>
  static constexpr bool has_default_constructor() {
    return requires(void* memory) { ::new (memory) T(); };
  }

  template <class T>
  [[gnu::always_inline]] static void call_destructor(T* object) {
    object->T::~T();
  }

  template <class T>
  [[gnu::always_inline]] static auto call_visit(const T& value, Visitor& visitor)
      -> decltype(static_cast<void>(value.visit(visitor))) {
    value.visit(visitor);
  }
};

}  // namespace tandem
