#pragma once

// Describes the values that are not containers: numbers, strings, references, tuples, and users'
// own types.

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tandem/detail/freezable_type.h"
#include "tandem/detail/frozen_locks.h"
#include "tandem/freezable.h"
#include "tandem/is_movable.h"
#include "tandem/weak.h"

namespace tandem::detail {

template <class T>
FreezableType describe_freezable();

// A built-in array is described as the std::array that has its layout.
template <class T>
struct Described : std::type_identity<std::remove_cv_t<T>> {};
template <class T, std::size_t N>
struct Described<T[N]>  // NOLINT(modernize-avoid-c-arrays)
    : std::type_identity<std::array<typename Described<T>::type, N>> {};

template <class T>
constexpr DescribeFreezable describer() {
  static_assert(!std::is_void_v<T>, "tandem: a Member<void> cannot be frozen; give it a type");
  if constexpr (std::is_void_v<T>) {
    return nullptr;
  } else {
    return describe_freezable<typename Described<T>::type>;
  }
}

template <class... Parts>
void describe_as(FreezableType& type, FrozenKind kind, std::string_view name) {
  type.kind = kind;
  type.name = name;
  (type.described_parts.push_back({describer<Parts>()}), ...);
}

template <class T>
concept FrozenNumber = std::is_arithmetic_v<T> || std::same_as<T, std::byte>;

template <class T>
concept HasFrozenName = !FrozenNumber<T> && requires { std::string_view(freezable<T>::kName); };

template <class T>
concept CanBeBytes =
    std::is_trivially_destructible_v<T> && is_movable_v<T> && !std::is_polymorphic_v<T>;

template <class T>
concept FrozenAsBytes = HasFrozenName<T> && !HasFields<T>;

// Each specialisation has `static void describe(FreezableType&)`.
template <class T>
struct FrozenValue {
  static constexpr bool kIsAddress =
      std::is_pointer_v<T> || std::is_member_pointer_v<T> || std::same_as<T, std::string_view>;
  static_assert(!kIsAddress,
                "tandem: a pointer or a view means nothing to another process, and cannot be "
                "frozen; use a Member or a std::string, or leave it out of kFields");
  static_assert(kIsAddress,
                "tandem: this type has no stable name; specialise tandem::freezable for it, or "
                "leave it out of kFields");
  static void describe(FreezableType& /*type*/) {}
};

template <FrozenNumber T>
struct FrozenValue<T> {
  static_assert(!std::same_as<T, long double> && !std::same_as<T, wchar_t>,
                "tandem: long double and wchar_t differ between CPUs, and cannot be frozen");

  static void describe(FreezableType& type) {
    const std::string bits = std::to_string(8 * sizeof(T));
    if constexpr (std::same_as<T, bool>) {
      describe_as(type, FrozenKind::boolean, "bool");
    } else if constexpr (std::same_as<T, char>) {  // signed on one CPU, and not on the other
      describe_as(type, FrozenKind::character, "char");
    } else if constexpr (std::is_floating_point_v<T>) {
      describe_as(type, FrozenKind::floating, "float" + bits);
    } else if constexpr (std::is_signed_v<T>) {
      describe_as(type, FrozenKind::signed_integer, "int" + bits);
    } else {
      describe_as(type, FrozenKind::unsigned_integer, "uint" + bits);
    }
  }
};

template <class T>
  requires(std::is_enum_v<T> && !FrozenNumber<T>)
struct FrozenValue<T> : FrozenValue<std::underlying_type_t<T>> {};

template <class T>
  requires(std::is_arithmetic_v<T> || std::is_enum_v<T>)
struct FrozenValue<std::atomic<T>> : FrozenValue<T> {};

// The unit is part of the name, so that a change of it is refused.
template <class Count, class Unit>
struct FrozenValue<std::chrono::duration<Count, Unit>> {
  static void describe(FreezableType& type) {
    describe_as<Count>(type, FrozenKind::tuple,
                       "duration " + std::to_string(Unit::num) + "/" + std::to_string(Unit::den));
  }
};

// The other clocks start anew with each boot.
template <class Duration>
struct FrozenValue<std::chrono::time_point<std::chrono::system_clock, Duration>> {
  static void describe(FreezableType& type) {
    describe_as<Duration>(type, FrozenKind::tuple, "sys_time");
  }
};

template <>
struct FrozenValue<std::string> {
  static void describe(FreezableType& type) { describe_as(type, FrozenKind::text, "std::string"); }
};

template <class T>
struct FrozenValue<Member<T>> {
  static void describe(FreezableType& type) { describe_as<T>(type, FrozenKind::member, "Member"); }
};

template <class T>
struct FrozenValue<TaggedMember<T>> {
  static void describe(FreezableType& type) {
    describe_as<T>(type, FrozenKind::tagged, "TaggedMember");
  }
};

template <class T, Strength TheStrength>
struct FrozenValue<WeakReference<T, TheStrength, Member>> {
  using Self = WeakReference<T, TheStrength, Member>;

  static void describe(FreezableType& type) {
    describe_as<T>(type, FrozenKind::weak,
                   TheStrength == Strength::weak ? "WeakMember" : "SoftMember");
    type.lock = [](const void* weak) { return untyped(static_cast<const Self*>(weak)->lock()); };
    type.assign = [](void* weak, void* object) {
      *static_cast<Self*>(weak) = static_cast<T*>(object);
    };
  }
};

template <class T, std::size_t N>
struct FrozenValue<std::array<T, N>> {
  static_assert(N != 0, "tandem: an empty array holds nothing to freeze; leave it out of kFields");
  static void describe(FreezableType& type) { describe_as<T>(type, FrozenKind::repeat, "array"); }
};

// Memory for a T, in which nothing has been constructed.
template <class T>
union Unconstructed {
  Unconstructed() {}   // NOLINT(modernize-use-equals-default): that may be deleted
  ~Unconstructed() {}  // NOLINT(modernize-use-equals-default): that may be deleted
  T value;
};

template <class Tuple, class... Parts>
struct FrozenTuple {
  static void describe(FreezableType& type) {
    static_assert(CanBeBytes<Tuple> || std::is_default_constructible_v<Tuple>,
                  "tandem: thaw() needs a default constructor for each part of this pair or tuple");
    describe_as<Parts...>(type, FrozenKind::tuple, "tuple");
    Unconstructed<Tuple> tuple;
    std::size_t index = 0;
    const auto place = [&](auto&... part) {
      ((type.described_parts[index++].offset = address_of(&part) - address_of(&tuple)), ...);
    };
    std::apply(place, tuple.value);
  }
};
template <class First, class Second>
struct FrozenValue<std::pair<First, Second>>
    : FrozenTuple<std::pair<First, Second>, First, Second> {};
template <class... Parts>
struct FrozenValue<std::tuple<Parts...>> : FrozenTuple<std::tuple<Parts...>, Parts...> {};

template <class T>
consteval bool has_distinct_field_names() {
  return std::apply(
      [](const auto&... field) {
        const std::array<std::string_view, sizeof...(field)> names{field.name...};
        for (std::size_t i = 0; i < names.size(); ++i) {
          for (std::size_t j = 0; j < i; ++j) {
            if (names[i] == names[j]) return false;
          }
        }
        return true;
      },
      freezable<T>::kFields);
}

template <class T, class Owner, class Value>
FreezablePart describe_field(NamedField<Owner, Value> field) {
  if constexpr (std::is_convertible_v<Value Owner::*, Value T::*>) {
    // In the Itanium C++ ABI a pointer to a data member is its offset.
    Value T::* const member = field.member;
    return {describer<Value>(), std::bit_cast<std::size_t>(member), field.name};
  } else {
    static_assert(sizeof(T) == 0,
                  "tandem: kFields lists a field of another type, or of a base class that is "
                  "virtual, private or ambiguous");
    return {};
  }
}

template <class... Listed>
std::vector<DescribeFreezable> describers(Types<Listed...> /*list*/) {
  return {describer<Listed>()...};
}

// A type that has a specialisation of `freezable`.
template <class T>
void describe_named(FreezableType& type) {
  describe_as(type, HasFields<T> ? FrozenKind::fields : FrozenKind::bytes, freezable<T>::kName);
  if constexpr (HasFields<T>) {
    static_assert(has_distinct_field_names<T>(), "tandem: two of these kFields have one name");
    static_assert(!std::is_union_v<T>, "tandem: a union cannot have kFields");
    static_assert(PrivateAccess::has_default_constructor<T>(),
                  "tandem: thaw() starts a type that has kFields with its default constructor; "
                  "give it one, which may be private if tandem::PrivateAccess is a friend");
    constexpr auto kFields = freezable<T>::kFields;
    std::apply([&](auto... field) { type.described_parts = {describe_field<T>(field)...}; },
               kFields);
  } else {
    static_assert(CanBeBytes<T>,
                  "tandem: a type that has a destructor or virtual functions, or is not movable, "
                  "cannot be frozen as bytes; list its fields in kFields");
    if constexpr (holds_lock<T>()) {
      type.holds_lock = true;
      if constexpr (can_renew_locks<T>()) {
        type.renew_locks = [](void* value) { renew_locks(*static_cast<T*>(value)); };
      }
    }
  }
  if constexpr (requires { typename freezable<T>::RefersTo; }) {
    type.refers_to = describers(typename freezable<T>::RefersTo{});
  }
  if constexpr (requires { &freezable<T>::is_valid; }) {
    type.is_valid = [](const void* value) -> bool {
      return freezable<T>::is_valid(*static_cast<const T*>(value));
    };
  }
}

}  // namespace tandem::detail
