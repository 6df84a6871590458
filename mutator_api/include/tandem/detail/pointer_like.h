#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace tandem::detail {

// Slots are untyped, and a reference to a const object is as good as any other.
inline void* untyped(const volatile void* pointer) {
  return const_cast<void*>(pointer);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

// The operators that Member, Root, Local and Pin have in common, in terms of their get().
template <class Derived, class T>
class PointerLike {
 public:
  T* operator->() const { return pointer(); }
  std::add_lvalue_reference_t<T> operator*() const { return *pointer(); }
  explicit operator bool() const { return !static_cast<const Derived&>(*this).is_null(); }

  friend bool operator==(const Derived& left, std::nullptr_t) { return !left; }
  friend bool operator==(const Derived& left, const T* right) { return left.get() == right; }
  template <class Other, class U>
  friend bool operator==(const PointerLike& left, const PointerLike<Other, U>& right)
    requires std::equality_comparable_with<T*, U*>
  {
    return left.operator->() == right.operator->();
  }

 private:
  friend Derived;
  constexpr PointerLike() = default;

  [[nodiscard]] T* pointer() const { return static_cast<const Derived&>(*this).get(); }
};

}  // namespace tandem::detail
