#pragma once

// Where a Root or a Pin comes from, for the path to a leak: the place in the source at which it was
// made, or a name. It is one word that refers to constant data, so noting it copies no text.

#include <cstdint>
#include <version>
#ifdef __cpp_lib_source_location
#include <source_location>
#endif

#include "tandem/abi/handles.h"

namespace tandem::detail {

// The word is null, or the pointer inside a std::source_location, or a name's shifted address. Its
// lowest bit is always clear, so that a Root can keep it in place of a handle.
struct Origin {
  static constexpr std::uintptr_t kIsName = 2;
  static constexpr unsigned kNameShift = 2;

  // As a default argument, it is the caller's place.
#ifdef __cpp_lib_source_location
  static constexpr Origin here(const void* place = __builtin_source_location()) noexcept {
    return {place};
  }
#else
  static constexpr Origin here() noexcept { return {nullptr}; }
#endif

  static Origin named(const char* name) noexcept {
    return {pointer_at<const void>((address_of(name) << kNameShift) | kIsName)};
  }

  [[nodiscard]] bool is_name() const noexcept { return (address_of(word) & kIsName) != 0; }

  const void* word;
};

// Text that lasts as long as the program. Anything else does not compile.
struct ConstantName {
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for a string literal
  consteval ConstantName(const char* literal) : text(literal) {}

  const char* text;
};

// As new_handle(), for a Root or a Pin.
Slot* new_handle_from(Origin origin, HandleKind kind);

// Works anywhere, and never waits. A place does not replace a name.
void set_origin(Slot& handle, Origin origin) noexcept;

}  // namespace tandem::detail
