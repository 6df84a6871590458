#pragma once

#include <cstddef>

#include "tandem/detail/pointer_like.h"
#include "tandem/detail/scopes.h"

namespace tandem {

// A stack variable that survives safepoint(), renew() and Unscoped. It belongs to one thread.
template <class T>
class Local : public detail::PointerLike<Local<T>, T> {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): it converts as a pointer does
  Local(T* object = nullptr) noexcept : link_(detail::untyped(object)) {}
  Local(const Local& other) : Local(other.get()) {}
  ~Local() = default;

  Local& operator=(T* object) {
    link_.set(detail::untyped(object));
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
  Local& operator=(const Local& other) {
    link_.set(other.link_.get());
    return *this;
  }

  [[nodiscard]] T* get() const { return static_cast<T*>(link_.get()); }

 private:
  friend class detail::PointerLike<Local, T>;

  [[nodiscard]] bool is_null() const { return get() == nullptr; }

  mutable detail::LocalLink link_;  // parking changes it, even in a const Local
};

template <class T>
Local(T*) -> Local<T>;

}  // namespace tandem
