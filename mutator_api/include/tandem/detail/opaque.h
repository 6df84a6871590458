#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tandem/detail/check.h"
#include "tandem/detail/type_name.h"

namespace tandem::detail {

// Stands for a managed object of any type.
struct Opaque {};

// Hidden, because a "unique" symbol would keep a plug-in from ever being unloaded.
template <class T>
[[gnu::visibility("hidden")]] inline char opaque_tag = 0;

// Names a type, with no need of RTTI. Each shared library has an address of its own for a type, so
// between libraries a hash of its name decides. Nothing is read at the address: that library may
// have been unloaded.
struct TypeTag {
  template <class T>
  static TypeTag of() noexcept {
    return {&opaque_tag<T>, hash_of(type_name<T>())};
  }

  template <class T>
  [[nodiscard]] bool names() const noexcept {
    const TypeTag other = of<T>();
    return address == other.address || (name_hash != 0 && name_hash == other.name_hash);
  }

  // FNV-1a, or 0 for a name that other types may have too.
  static consteval std::uint64_t hash_of(std::string_view name) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : name)
      hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    return is_private_name(name) ? 0 : hash;
  }

  const void* address = nullptr;
  std::uint64_t name_hash = 0;
};

struct TypedOpaque {
  template <class T>
  static TypedOpaque of(T* object) noexcept {
    static_assert(!std::is_const_v<T>, "tandem: a Stub or a pair takes a pointer to non-const");
    return {reinterpret_cast<Opaque*>(check::kept(object)), TypeTag::of<T>()};
  }

  // Throws std::invalid_argument if it was made from another type.
  template <class T>
  [[nodiscard]] T* as() const {
    if (object != nullptr && !tag.names<std::remove_cv_t<T>>()) throw_wrong_type();
    return check::obtained(reinterpret_cast<T*>(object));
  }

  [[noreturn]] static void throw_wrong_type();

  Opaque* object = nullptr;
  TypeTag tag;
};

}  // namespace tandem::detail
