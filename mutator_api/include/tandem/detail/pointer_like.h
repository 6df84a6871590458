#pragma once

// What lets Member, Root, Local and Pin stand in for a plain pointer. Each supplies get() and
// is_null(), and takes the operators from here. They are always inlined, because in a large file
// the compiler would leave a call where the original program had one instruction.

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace tandem::detail {

// Slots are untyped, and a reference to a const object is as good as any other.
inline void* untyped(const volatile void* pointer) {
  return const_cast<void*>(pointer);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

// docs/api.md says which programs need this.
#ifdef TANDEM_EXPLICIT_CONVERSIONS
constexpr bool kExplicitConversions = true;
#else
constexpr bool kExplicitConversions = false;
#endif

// An overload for nullptr is a template of this, so that 0 and NULL choose the one for T*.
template <class T>
concept Nullptr = std::same_as<T, std::nullptr_t>;

template <class From, class To>
concept PointerConverts = std::is_convertible_v<From*, To*>;

template <class Other, class T>
concept ComparesAsPointer =
    (std::is_pointer_v<std::decay_t<Other>> && requires(T* one, Other& other) { one == other; }) ||
    (std::is_class_v<Other> && !requires { typename Other::IsPointerLike; } &&
     std::is_convertible_v<Other&, const T*>);

template <class Derived, class T>
class PointerLike {
 public:
  using IsPointerLike = void;

  [[gnu::always_inline]] T* operator->() const { return pointer(); }
  [[gnu::always_inline]] std::add_lvalue_reference_t<T> operator*() const { return *pointer(); }
  [[gnu::always_inline]] explicit operator bool() const {
    return !static_cast<const Derived&>(*this).is_null();
  }

  // Each of these matches more closely than the built-in == that a conversion to T* would reach.
  friend bool operator==(const Derived& left, std::nullptr_t) { return !left; }
  template <class Other>
    requires ComparesAsPointer<const Other, T>
  [[gnu::always_inline]] friend bool operator==(const Derived& left, const Other& right) {
    if constexpr (std::is_class_v<Other>) {
      return left.get() == static_cast<const T*>(right);
    } else {
      return left.get() == right;
    }
  }
  template <class Other, class U>
  [[gnu::always_inline]] friend bool operator==(const PointerLike& left,
                                                const PointerLike<Other, U>& right)
    requires std::equality_comparable_with<T*, U*>
  {
    return left.operator->() == right.operator->();
  }

 protected:
  constexpr PointerLike() = default;  // NOLINT(bugprone-crtp-*): Reference stands between

  [[nodiscard, gnu::always_inline]] T* pointer() const {
    return static_cast<const Derived&>(*this).get();
  }
};

// A Member, a Root or a Local, which converts to T* and to the other two. A Pin does not convert,
// since its pointer must not outlive it by accident.
template <class Derived, class T>
class Reference : public PointerLike<Derived, T> {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it converts as a pointer does
  [[gnu::always_inline]] explicit(kExplicitConversions) operator T*() const {
    return this->pointer();
  }

  // `delete` does not compile when it has two pointer types to choose from. Everywhere else the one
  // above is the closer match.
  explicit(kExplicitConversions) operator const volatile T*() const volatile = delete;
  // NOLINTEND(google-explicit-constructor)

  // A managed object is no element of a C array, and objects change places, so they have no order.
  void operator[](std::ptrdiff_t) const = delete;
  template <class Other, class U>
  friend void operator<=>(const Reference&, const Reference<Other, U>&) = delete;

  // For static_cast<Subclass*>(reference).
  template <class Subclass>
    requires(!kExplicitConversions && !PointerConverts<T, Subclass> &&
             requires(T* object) { static_cast<Subclass*>(object); })
  [[gnu::always_inline]] explicit operator Subclass*() const {
    return static_cast<Subclass*>(this->pointer());
  }

 private:
  friend Derived;
  constexpr Reference() = default;
};

}  // namespace tandem::detail
