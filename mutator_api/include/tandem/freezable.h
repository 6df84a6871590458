#pragma once

// How a type opts in to freeze() and thaw(), and names its fields.

#include <tuple>
#include <type_traits>

#include "tandem/abi/version.h"

namespace tandem {

template <class... Listed>
struct Types {};

// A type opts in with a specialisation, which must come before the first make<T>():
//
//   template <>
//   struct tandem::freezable<Order> {
//     static constexpr const char* kName = "shop.Order";  // the same in every program
//     static constexpr auto kFields = std::tuple{tandem::field("id", &Order::id),
//                                                tandem::field("buyer", &Order::buyer)};
//     static bool is_valid(const Order& order);           // optional: thaw() asks it
//   };
//
// Without kFields a type is frozen as its bytes, and lists the other types that its Members name:
//
//     using RefersTo = tandem::Types<Customer, Array<char>>;
template <class T>
struct freezable {};  // NOLINT(readability-identifier-naming)

namespace detail {

// `Owner` may be a base class of the type that lists the field.
template <class Owner, class Value>
struct NamedField {
  const char* name;
  Value Owner::* member;
};

template <class T>
concept HasFields = requires { freezable<T>::kFields; };

// Calls `function(const char* name, field)` for each field of `object` that kFields lists. It reads
// none of them.
template <class T, class Function>
  requires HasFields<std::remove_const_t<T>>
constexpr void for_each_field(T& object, Function function) {
  std::apply([&](const auto&... field) { (function(field.name, object.*field.member), ...); },
             freezable<std::remove_const_t<T>>::kFields);
}

}  // namespace detail

// An entry of kFields. A file knows the field by `name`, so the member itself may be renamed.
template <class Owner, class Value>
[[nodiscard]] constexpr detail::NamedField<Owner, Value> field(const char* name,
                                                               Value Owner::* member) {
  static_assert(!std::is_function_v<Value>, "tandem: field() takes a data member");
  return {name, member};
}

}  // namespace tandem
