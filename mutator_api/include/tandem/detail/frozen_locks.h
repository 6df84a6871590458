#pragma once

// Finds the standard's mutexes in a type that is frozen as bytes, so that none is thawed locked.
// C++ shows the fields only of an aggregate: by the initialisers that it takes, and by a structured
// binding.

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

#include "tandem/detail/type_name.h"

namespace tandem::detail {

// A user's own class that can be locked may hold data too.
template <class T>
concept StandardLock = requires(T& lock) { lock.try_lock(); } && !std::is_move_constructible_v<T> &&
                       type_name<T>().starts_with("std::");

template <class T>
constexpr bool holds_lock();

// Each initialises one field, or one element of a built-in array.
// NOLINTBEGIN(google-explicit-constructor)
template <std::size_t Index>
struct AnyField {
  template <class Field>
  operator Field() const;
};
struct FieldWithLock {
  template <class Field>
    requires(sizeof(Field) != 0 && holds_lock<Field>())
  operator Field() const;
};
struct UnionField {
  template <class Field>
    requires std::is_union_v<Field>
  operator Field() const;
};
template <class T>
struct BaseClassOf {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>)
  operator Base() const;
};
// NOLINTEND(google-explicit-constructor)

inline constexpr std::size_t kMostInitialisers = 64;
inline constexpr std::size_t kMostBoundFields = 16;

template <class T, class Wanted, std::size_t... Before>
constexpr bool has_field() {
  if constexpr (requires { T{AnyField<Before>()..., Wanted()}; }) {
    return true;
  } else if constexpr (sizeof...(Before) < kMostInitialisers) {
    return has_field<T, Wanted, Before..., sizeof...(Before)>();
  } else {
    return false;
  }
}

template <class T>
constexpr bool holds_lock() {
  if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> && !std::is_move_constructible_v<T>) {
    return has_field<T, FieldWithLock>();
  } else {
    return StandardLock<T>;
  }
}

// How many initialisers T takes after `Before` and a `{}`, which fills a whole built-in array.
template <class T, std::size_t... After, std::size_t... Before>
constexpr std::size_t initialisers_after(std::index_sequence<Before...> before) {
  if constexpr (sizeof...(After) < kMostInitialisers &&
                requires { T{AnyField<Before>()..., {}, AnyField<After>()..., AnyField<0>()}; }) {
    return initialisers_after<T, After..., sizeof...(After)>(before);
  } else {
    return sizeof...(After);
  }
}

// The fields that are left when `Before` initialisers have been used, of `All`. Too many to bind if
// it cannot be told.
template <class T, std::size_t All, std::size_t... Before>
constexpr std::size_t fields_after(std::index_sequence<Before...> before) {
  if constexpr (!requires { T{AnyField<Before>()..., {}}; }) {
    return sizeof...(Before) == All ? 0 : kMostBoundFields + 1;
  } else if constexpr (sizeof...(Before) >= All) {
    return kMostBoundFields + 1;
  } else {
    constexpr std::size_t kUsed = All - initialisers_after<T>(before);
    return 1 + fields_after<T, All>(std::make_index_sequence<kUsed>());
  }
}

// A structured binding does not give the fields of these. The union may be anonymous.
template <class T>
concept HidesFields = requires { T{BaseClassOf<T>()}; } ||
                      requires { std::tuple_size<T>::value; } || has_field<T, UnionField>();

template <class T, std::size_t... All>
constexpr std::size_t count_fields() {
  if constexpr (sizeof...(All) == kMostInitialisers || HidesFields<T>) {
    return kMostBoundFields + 1;
  } else if constexpr (requires { T{AnyField<All>()..., AnyField<0>()}; }) {
    return count_fields<T, All..., sizeof...(All)>();
  } else {
    return fields_after<T, sizeof...(All)>(std::index_sequence<>());
  }
}

// Calls `function` with the fields of an aggregate that has `Count`. The copy of a bit-field is as
// good as the field, since it is no lock.
template <std::size_t Count, class T, class Function>
constexpr auto with_fields(const T& value, Function function) {
#define TANDEM_WITH_FIELDS(count, ...) \
  if constexpr (Count == (count)) {    \
    auto& [__VA_ARGS__] = value;       \
    return function(__VA_ARGS__);      \
  }
  TANDEM_WITH_FIELDS(1, a)
  TANDEM_WITH_FIELDS(2, a, b)
  TANDEM_WITH_FIELDS(3, a, b, c)
  TANDEM_WITH_FIELDS(4, a, b, c, d)
  TANDEM_WITH_FIELDS(5, a, b, c, d, e)
  TANDEM_WITH_FIELDS(6, a, b, c, d, e, f)
  TANDEM_WITH_FIELDS(7, a, b, c, d, e, f, g)
  TANDEM_WITH_FIELDS(8, a, b, c, d, e, f, g, h)
  TANDEM_WITH_FIELDS(9, a, b, c, d, e, f, g, h, i)
  TANDEM_WITH_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  TANDEM_WITH_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  TANDEM_WITH_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  TANDEM_WITH_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  TANDEM_WITH_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  TANDEM_WITH_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  TANDEM_WITH_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef TANDEM_WITH_FIELDS
}

template <class T>
inline constexpr bool kIsStdArray = false;
template <class T, std::size_t N>
inline constexpr bool kIsStdArray<std::array<T, N>> = true;

// Whether renew_locks() reaches every lock that holds_lock() has seen.
template <class T>
constexpr bool can_renew_locks();

struct CanRenewAll {
  template <class... Fields>
  auto operator()(const Fields&... /*fields*/) const {
    return std::bool_constant<(can_renew_locks<std::remove_all_extents_t<Fields>>() && ...)>();
  }
};

template <class T>
constexpr bool can_renew_locks() {
  if constexpr (StandardLock<T> || !holds_lock<T>()) {
    return true;
  } else if constexpr (kIsStdArray<T>) {
    return can_renew_locks<typename T::value_type>();
  } else if constexpr (count_fields<T>() == 0 || count_fields<T>() > kMostBoundFields) {
    return false;
  } else {
    return decltype(with_fields<count_fields<T>()>(std::declval<T&>(), CanRenewAll()))::value;
  }
}

template <class T>
void renew_locks([[maybe_unused]] const T& value) {
  if constexpr (std::is_array_v<T> || kIsStdArray<T>) {
    for (const auto& element : value) renew_locks(element);
  } else if constexpr (StandardLock<T>) {
    ::new (const_cast<T*>(&value)) T();
  } else if constexpr (holds_lock<T>()) {
    with_fields<count_fields<T>()>(value, [](const auto&... field) { (renew_locks(field), ...); });
  }
}

}  // namespace tandem::detail
