#pragma once

// How the library hands a user's code an object that it came by itself.

#include <cstddef>
#include <span>

#include "mutator_api/freeze/types.h"
#include "tandem/abi/checked.h"
#include "tandem/scope.h"

namespace tandem::detail::frozen {

// While this lives, code of the checked build may use `object`, and those of its `elements`.
class CheckedAccess {
 public:
  CheckedAccess(const Type& type, const Object* object, std::span<const std::byte> elements = {}) {
    if (!type.is_checked) [[likely]] {
      return;
    }
    checked::obtained(object);
    has_view_ = !elements.empty() && !type.is_string && header_of(object).peek().is_large_array();
    if (has_view_) checked::view_opened(this, object, elements.data(), elements.size());
  }
  CheckedAccess(const CheckedAccess&) = delete;
  CheckedAccess& operator=(const CheckedAccess&) = delete;
  ~CheckedAccess() {
    if (has_view_) checked::view_closed(this);
  }

 private:
  bool has_view_ = false;
};

// A user's is_valid() runs in a plain Scope, so it may keep its pointers anywhere.
inline bool ask_is_valid(const Type& type, const std::byte* value) {
  const Scope no_polls(no_wait);
  return type.is_valid(value);
}

}  // namespace tandem::detail::frozen
