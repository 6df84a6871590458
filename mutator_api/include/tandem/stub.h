#pragma once

#include "tandem/detail/opaque.h"
#include "tandem/root.h"
#include "tandem/weak.h"

namespace tandem {

namespace detail::bridge {
class Mirror;
}

// A foreign object's reference to a managed one. It is a Root whose cycles a Bridge can collect.
// It may be moved only on its way into the foreign object, and is destroyed anywhere.
class Stub {
 public:
  // Inside a Scope. It allocates.
  template <class T>
  explicit Stub(T* object) : Stub(detail::TypedOpaque::of(object)) {}
  Stub(Stub&&) noexcept = default;
  Stub& operator=(Stub&&) = delete;
  ~Stub() = default;

  // Inside a Scope. The object, or null if it has died in a cycle with this Stub. Throws
  // std::invalid_argument unless T is the type that it was made from.
  template <class T>
  [[nodiscard]] T* get() const {
    return typed().as<T>();
  }

 private:
  friend class detail::bridge::Mirror;

  explicit Stub(detail::TypedOpaque object);
  [[nodiscard]] detail::TypedOpaque typed() const;

  mutable Root<detail::Opaque> strong_;  // null while a mirror stands in for it
  Weak<detail::Opaque> weak_;
  detail::TypeTag tag_;
};

}  // namespace tandem
