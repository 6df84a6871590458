#pragma once

// Builds the collector's description of a user's type.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tandem/detail/allocation.h"
#include "tandem/visitor.h"

namespace tandem::detail {

// The compiler's own spelling, from "... [with T = Order; ...]" or "... [T = Order]".
template <class T>
constexpr std::string_view type_name() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view rest = signature.substr(signature.find("T = ") + 4);
  return rest.substr(0,
                     rest.find(';') != std::string_view::npos ? rest.find(';') : rest.size() - 1);
}

// Beside a second base that has a `visit`, the name is ambiguous if T has one too, even in private.
struct DeclaresVisit {
  void visit();
};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-virtual-dtor"
template <class T>
struct VisitProbe : T, DeclaresVisit {};
#pragma GCC diagnostic pop

template <class T>
constexpr bool mentions_visit() {
  if constexpr (std::is_class_v<T> && !std::is_final_v<T>) {
    return !requires { &VisitProbe<T>::visit; };
  } else {
    return requires(T& value, Visitor& visitor) { value.visit(visitor); };
  }
}

template <class T>
void visit_values(const void* first, std::size_t count, SlotSink& sink) {
  Visitor visitor(sink);
  for (std::size_t i = 0; i < count; ++i) visitor(static_cast<const T*>(first)[i]);
}

template <class T>
void visit_object(const void* object, std::size_t /*length*/, SlotSink& sink) {
  Visitor visitor(sink);
  visitor(*static_cast<const T*>(object));
}

template <class T>
void destroy_object(void* object) {
  static_cast<T*>(object)->T::~T();
}

enum class Shape : std::uint8_t { object, array };

template <class T, Shape TheShape>
constexpr TypeInfo describe() {
  if constexpr (!HasVisit<T>) {
    static_assert(!mentions_visit<T>(),
                  "tandem: this type's visit must be public, and declared as "
                  "`void visit(tandem::Visitor&) const`");
  }
  constexpr bool kIsObject = TheShape == Shape::object;
  TypeInfo info{.fixed_bytes = kIsObject ? sizeof(T) : 0,
                .element_bytes = kIsObject ? 0 : sizeof(T),
                .alignment = alignof(T),
                .visit = nullptr,
                .destroy = nullptr,
                .name = type_name<T>()};
  if constexpr (HasReferences<T>) info.visit = kIsObject ? visit_object<T> : visit_values<T>;
  if constexpr (!std::is_trivially_destructible_v<T>) info.destroy = destroy_object<T>;
  return info;
}

// Hidden, because a "unique" symbol would keep a plug-in from ever being unloaded.
template <class T, Shape TheShape>
[[gnu::visibility("hidden")]] inline constexpr TypeInfo kTypeInfo = describe<T, TheShape>();

// Whether a pointer to a base class of T may point into the middle of it. Only the mark-sweep space
// can find an object from such a pointer.
template <class T>
[[gnu::visibility("hidden")]] inline bool may_have_displaced_base() {
  if constexpr (!std::is_class_v<T> || std::is_standard_layout_v<T>) {
    return false;
  } else {
#ifdef __cpp_rtti
    // Not a guarded static, whose first use makes other threads wait. All find the same answer.
    enum Answer : std::uint8_t { kUnknown, kNo, kYes };
    static constinit std::atomic<Answer> known{kUnknown};
    Answer answer = known.load(std::memory_order_relaxed);
    if (answer == kUnknown) [[unlikely]] {
      answer = has_displaced_base(typeid(T)) ? kYes : kNo;
      known.store(answer, std::memory_order_relaxed);
    }
    return answer == kYes;
#else
    return true;
#endif
  }
}

}  // namespace tandem::detail
