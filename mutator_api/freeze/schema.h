#pragma once

// The types as format 1 sees them: objects that are bytes, with references at known offsets.

#include <deque>
#include <string>

#include "mutator_api/freeze/types.h"

namespace tandem::detail::frozen {

// An object's fixed part, or one of its elements. An Array has no type for the first.
struct FrozenLayout : ValueLayout {
  FrozenLayout(const Type* its_type, std::size_t value_bytes, std::size_t alignment);

  // Whether thaw() has nothing to do but copy its bytes.
  [[nodiscard]] bool is_copied_whole() const {
    return is_number(type->kind) ||
           (type->kind == FrozenKind::bytes && references.empty() && !type->holds_lock);
  }

  const Type* type;
  ListedBytes listed;
};

struct FrozenType {
  explicit FrozenType(const Type& described);

  [[nodiscard]] bool has_elements() const { return element_layout.bytes != 0; }

  const Type& type;
  std::string name;  // with a template's arguments
  FrozenLayout fixed_layout;
  FrozenLayout element_layout;
};

// The root's type, and then every type that a reference can lead to, in the order in which the
// references name them. So two programs that agree on their types agree on the order.
using Schema = std::deque<FrozenType>;

// Throws std::logic_error if the types' `freezable` specialisations are wrong, and a ThawError if
// format 1 cannot have held them.
Schema make_schema(TypeSet& types);

}  // namespace tandem::detail::frozen
