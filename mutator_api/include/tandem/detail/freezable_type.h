#pragma once

// Builds what freeze() and thaw() need to know of a user's type.

#include <concepts>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tandem/detail/type_of.h"
#include "tandem/freezable.h"

namespace tandem::detail {

// An object's fixed part, or one of its elements.
struct FreezablePart {
  void (*visit)(const void* value, Visitor& visitor) = nullptr;
  checked::ClearPadding clear_padding = nullptr;
};

struct FreezableType;
using DescribeFreezable = FreezableType (*)();

struct FreezableType {
  std::string name;
  std::string_view spelling;  // as a TypedSlotSink is told it
  const TypeInfo* info = nullptr;
  FreezablePart fixed;
  FreezablePart element;
  // Zeroed, with its header. Null at the cap.
  void* (*allocate)(std::size_t elements) = nullptr;
  // Of an object, or of some elements of an array. Null if every value is valid.
  bool (*is_valid)(const void* object, std::size_t first, std::size_t count) = nullptr;
  std::vector<DescribeFreezable> refers_to;
};

template <class T>
FreezableType describe_freezable();

template <class... Listed>
std::vector<DescribeFreezable> describers(Types<Listed...> /*list*/) {
  return {describe_freezable<std::remove_cv_t<Listed>>...};
}

// How a value is named, what it may refer to, and whether it is valid.
template <class T>
struct FrozenValue {
  static_assert(requires { std::string_view(freezable<T>::kName); },
                "tandem: this type has no stable name; specialise tandem::freezable for it");
  static_assert(!std::is_polymorphic_v<T>,
                "tandem: a type with virtual functions holds addresses of this program, and cannot "
                "be frozen");
  static_assert(std::is_trivially_destructible_v<T>,
                "tandem: a type with a destructor owns something outside the heap, and cannot be "
                "frozen; keep its data in Arrays");
  static_assert(is_movable_v<T> || !std::is_trivially_destructible_v<T>,
                "tandem: a type that is not movable cannot be copied as bytes, or frozen");

  static std::string name() { return std::string(freezable<T>::kName); }
  static std::vector<DescribeFreezable> refers_to() {
    if constexpr (requires { typename freezable<T>::RefersTo; }) {
      return describers(typename freezable<T>::RefersTo{});
    } else {
      return {};
    }
  }
  static bool is_valid(const T& value)
    requires requires { &freezable<T>::is_valid; }
  {
    return freezable<T>::is_valid(value);
  }
};

template <class T>
  requires std::is_arithmetic_v<T> || std::same_as<T, std::byte>
struct FrozenValue<T> {
  static_assert(!std::same_as<T, long double> && !std::same_as<T, wchar_t>,
                "tandem: long double and wchar_t differ between CPUs, and cannot be frozen");

  static std::string name() {
    if (std::same_as<T, bool>) return "bool";
    if (std::same_as<T, char>) return "char";  // signed on one CPU, and not on the other
    const char* kind = std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint";
    return kind + std::to_string(8 * sizeof(T));
  }
  static std::vector<DescribeFreezable> refers_to() { return {}; }
  static bool is_valid(const T& value)
    requires std::same_as<T, bool>
  {
    return reinterpret_cast<const unsigned char&>(value) <= 1;
  }
};

template <class T>
struct FrozenValue<Array<T>> {
  static std::string name() { return "Array<" + FrozenValue<T>::name() + ">"; }
};

template <class T>
struct FrozenValue<Member<T>> {
  static std::string name() { return "Member<" + FrozenValue<std::remove_cv_t<T>>::name() + ">"; }
  static std::vector<DescribeFreezable> refers_to() { return describers(Types<T>{}); }
};

template <class T>
struct FrozenValue<TaggedMember<T>> : FrozenValue<Member<T>> {
  static std::string name() { return "Tagged" + FrozenValue<Member<T>>::name(); }
};

template <class T>
concept HasValidity = requires(const T& value) { FrozenValue<T>::is_valid(value); };

template <class T>
FreezablePart freezable_part() {
  FreezablePart part;
  if constexpr (std::is_class_v<T>) part.clear_padding = check::clear_padding<T>;
  if constexpr (HasReferences<T>) {
    part.visit = [](const void* value, Visitor& visitor) {
      visitor(*static_cast<const T*>(value));
    };
  }
  return part;
}

template <class T>
void describe_freezable_object(FreezableType& type) {
  type.fixed = freezable_part<T>();
  type.refers_to = FrozenValue<T>::refers_to();
  type.allocate = [](std::size_t /*elements*/) {
    void* memory = allocate_object<T>();
    if (memory == nullptr) return memory;
    write_header(memory, Header(type_of<T>(), 0));
    return std::memset(memory, 0, sizeof(T));
  };
  if constexpr (HasValidity<T>) {
    type.is_valid = [](const void* object, std::size_t /*first*/, std::size_t /*count*/) {
      return FrozenValue<T>::is_valid(*check::obtained(static_cast<const T*>(object)));
    };
  }
}

template <class T>
void describe_freezable_array(FreezableType& type) {
  type.element = freezable_part<T>();
  type.refers_to = FrozenValue<T>::refers_to();
  // Its elements may refer to objects of their own type.
  if constexpr (HasVisit<T>) type.refers_to.push_back(describe_freezable<T>);
  type.allocate = [](std::size_t elements) -> void* { return try_make_array<T>(elements); };
  if constexpr (HasValidity<T>) {
    type.is_valid = [](const void* array, std::size_t first, std::size_t count) {
      const auto view = check::obtained(static_cast<const Array<T>*>(array))->read(first, count);
      bool all_are_valid = true;
      for (const T& element : view) all_are_valid &= FrozenValue<T>::is_valid(element);
      return all_are_valid;
    };
  }
}

template <class T>
FreezableType describe_freezable() {
  FreezableType type;
  type.name = FrozenValue<T>::name();
  type.spelling = type_name<T>();
  type.info = &type_of<T>();
  if constexpr (kIsArray<T>) {
    describe_freezable_array<typename T::element_type>(type);
  } else {
    describe_freezable_object<T>(type);
  }
  return type;
}

}  // namespace tandem::detail
