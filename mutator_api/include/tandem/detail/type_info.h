#pragma once

// Builds the collector's description of a user's type.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tandem/abi/allocation.h"
#include "tandem/abi/checked.h"
#include "tandem/abi/type_listing.h"
#include "tandem/destructor.h"
#include "tandem/detail/possible_pointers.h"
#include "tandem/detail/type_name.h"
#include "tandem/is_movable.h"
#include "tandem/visitor.h"

namespace tandem::detail {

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
inline constexpr bool kIsOneSlot = false;
template <class T>
inline constexpr bool kIsOneSlot<Member<T>> = true;
template <class T>
inline constexpr bool kIsOneSlot<TaggedMember<T>> = true;

template <class T>
void visit_values(const void* first, std::size_t count, SlotSink& sink) {
  if constexpr (kIsOneSlot<T>) {
    static_assert(sizeof(T) == sizeof(Slot));
    sink.add_adjacent({static_cast<const Slot*>(first), count});
  } else {
    Visitor visitor(sink);
    for (std::size_t i = 0; i < count; ++i) visitor(static_cast<const T*>(first)[i]);
  }
}

template <class T>
void visit_object(const void* object, std::size_t /*length*/, SlotSink& sink) {
  Visitor visitor(sink);
  visitor(*static_cast<const T*>(object));
}

template <class T, decltype(TypeInfo::visit) Visit>
void visit_checked(const void* first, std::size_t count, SlotSink& sink) {
  checked::visit(Visit, first, count, sink, sizeof(T), type_name<T>());
}

template <class T>
void destroy_object(void* object) {
  if constexpr (kChecked) checked::obtained(object);
  PrivateAccess::call_destructor(static_cast<T*>(object));
  if constexpr (kChecked) checked::pointers_end("the end of a destructor");
}

template <class T>
void keep_possible_pointers_of_object(void* copy, std::size_t /*length*/) {
  check::keep_possible_pointers<T>(copy, 1);
}

template <class T>
constexpr DestructorKind destructor_kind_of() {
  if constexpr (HasReferences<T>) {
    return destructor_is_unordered<T>::value ? DestructorKind::unordered : DestructorKind::ordered;
  } else {
    return is_movable_v<T> ? DestructorKind::movable : DestructorKind::unordered;
  }
}

// In a namespace of its own, because g++ leaves the function's namespace out of its spelling of T.
namespace spelling {
template <class T>
consteval bool is_internal() {
  return std::string_view(__PRETTY_FUNCTION__).find("T = tandem::detail::") !=
         std::string_view::npos;
}
}  // namespace spelling

enum class Shape : std::uint8_t { object, array };

// Hidden, as a TypeInfo is.
template <class T, Shape TheShape>
[[gnu::visibility("hidden")]] inline const TypeListing kTypeListing(type_name<T>(),
                                                                    TheShape == Shape::array);

template <class T, Shape TheShape>
constexpr TypeInfo describe() {
  if constexpr (!HasVisit<T>) {
    static_assert(!mentions_visit<T>(),
                  "tandem: this type's visit must be public, and declared as "
                  "`void visit(tandem::Visitor&) const`; if it is for some other visitor, add that "
                  "overload or specialise tandem::traceable");
  }
  constexpr bool kIsObject = TheShape == Shape::object;
  TypeInfo info{.fixed_bytes = kIsObject ? sizeof(T) : 0,
                .element_bytes = kIsObject ? 0 : sizeof(T),
                .alignment = alignof(T),
                .visit = nullptr,
                .destroy = nullptr,
                .name = type_name<T>(),
                .may_have_inner_base = kIsObject && !std::is_standard_layout_v<T>,
                .is_internal = spelling::is_internal<T>(),
                .listing = &kTypeListing<T, TheShape>};
  if constexpr (HasReferences<T>) {
    constexpr auto kVisit = kIsObject ? visit_object<T> : visit_values<T>;
    info.visit = kVisit;
    if constexpr (kChecked) info.visit = visit_checked<T, kVisit>;
  }
  if constexpr (kRunsDestructor<T>) {
    info.destroy = destroy_object<T>;
    info.destructor_kind = destructor_kind_of<T>();
    info.record_words = record_words_for(HasReferences<T> ? sizeof(T) : 0);
  }
  // Each Scope that touches an object reads all of it, so a huge one is not searched.
  if constexpr (check::MayHoldPlainPointer<T> && sizeof(T) <= kRegionBytes) {
    info.keep_possible_pointers =
        kIsObject ? keep_possible_pointers_of_object<T> : check::keep_possible_pointers<T>;
  }
  return info;
}

// Hidden, because a "unique" symbol would keep a plug-in from ever being unloaded.
template <class T, Shape TheShape>
[[gnu::visibility("hidden")]] inline constexpr TypeInfo kTypeInfo = describe<T, TheShape>();

// An object with trailing storage has both a fixed part and elements.

template <class T>
inline constexpr std::size_t kTrailingOffset =
    align_up(sizeof(T), alignof(typename T::trailing_type));

template <class T>
void visit_with_trailing(const void* object, std::size_t length, SlotSink& sink) {
  using E = typename T::trailing_type;
  if constexpr (HasReferences<T>) visit_object<T>(object, 0, sink);
  if constexpr (HasReferences<E>) {
    visit_values<E>(static_cast<const std::byte*>(object) + kTrailingOffset<T>, length, sink);
  }
}

template <class T>
void keep_possible_pointers_with_trailing(void* copy, std::size_t length) {
  check::keep_possible_pointers<T>(copy, 1);
  check::keep_possible_pointers<typename T::trailing_type>(
      static_cast<std::byte*>(copy) + kTrailingOffset<T>, length);
}

template <class T>
constexpr TypeInfo describe_with_trailing() {
  using E = typename T::trailing_type;
  constexpr TypeInfo kElement = describe<E, Shape::array>();
  TypeInfo info = describe<T, Shape::object>();
  info.fixed_bytes = kTrailingOffset<T>;
  info.element_bytes = kElement.element_bytes;
  info.alignment = std::max(info.alignment, kElement.alignment);
  if constexpr (HasReferences<E>) {
    info.visit = visit_with_trailing<T>;
    if constexpr (kChecked) info.visit = visit_checked<T, visit_with_trailing<T>>;
  }
  if constexpr (check::MayHoldPlainPointer<T> || check::MayHoldPlainPointer<E>) {
    info.keep_possible_pointers = keep_possible_pointers_with_trailing<T>;
  }
  return info;
}

template <class T>
[[gnu::visibility("hidden")]] inline constexpr TypeInfo kTrailingTypeInfo =
    describe_with_trailing<T>();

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
