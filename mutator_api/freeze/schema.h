#pragma once

#include <vector>

#include "mutator_api/freeze/value_layout.h"

namespace tandem::detail {

struct FrozenType : FreezableType {
  explicit FrozenType(const FreezableType& type)
      : FreezableType(type),
        fixed_layout(fixed, info->fixed_bytes, info->alignment),
        element_layout(element, info->element_bytes, info->alignment) {}

  [[nodiscard]] bool has_elements() const { return element_layout.bytes != 0; }

  ValueLayout fixed_layout;
  ValueLayout element_layout;
};

// The root's type, and then every type that a reference can lead to, in the order in which the
// references name them. So two programs that agree on their types agree on the order.
using Schema = std::vector<FrozenType>;

// Throws std::logic_error if the types' `freezable` specialisations are wrong.
Schema make_schema(DescribeFreezable root);

// Whether a type may have this name in a file.
bool is_frozen_name(std::string_view name);
inline constexpr std::size_t kMaxFrozenNameBytes = 1024;

}  // namespace tandem::detail
