#include "tandem/stub.h"

#include <stdexcept>

namespace tandem {

void detail::TypedOpaque::throw_wrong_type() {
  throw std::invalid_argument(
      "tandem: the managed object behind this foreign one has another type; ask for the type that "
      "it was stored as");
}

Stub::Stub(detail::TypedOpaque object)
    : strong_(object.object), weak_(object.object), tag_(object.tag) {}

detail::TypedOpaque Stub::typed() const {
  detail::require_scope("reading a Stub");
  // Roots it again: a foreign weak reference may have led here, unseen by the mirror.
  if (detail::Opaque* object = strong_.get()) return {object, tag_};
  detail::Opaque* object = weak_.lock();
  if (object != nullptr) strong_ = object;
  return {object, tag_};
}

}  // namespace tandem
