#pragma once

// How a container keeps an element. Its chunks and segments start zeroed, move as bytes and are
// never destroyed, so only a type that can bear all that lies in them. Any other, such as
// std::string, is boxed: it is a managed object of its own, and the container holds a Member.

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

#include "tandem/make.h"
#include "tandem/member.h"

namespace tandem::detail {

template <class T>
inline constexpr bool kCanLieInline = std::is_trivially_destructible_v<T> && is_movable_v<T> &&
                                      !std::is_polymorphic_v<T> && std::is_move_assignable_v<T>;
template <class K, class V>
inline constexpr bool kCanLieInline<std::pair<const K, V>> =
    kCanLieInline<K> && kCanLieInline<V>;  // NOLINT(misc-redundant-expression): K may be V

// The collector may be visiting a container's cells, so they are assigned to and never constructed.
// A map's key is const only to its user.
template <class T, class From>
[[gnu::always_inline]] inline void assign_cell(T& to, From&& from) {
  to = std::forward<From>(from);
}
template <class K, class V, class From>
void assign_cell(std::pair<const K, V>& to, From&& from) {
  using KeyFrom = std::conditional_t<std::is_lvalue_reference_v<From>, const K&, K&&>;
  *static_cast<K*>(untyped(&to.first)) =
      static_cast<KeyFrom>(*static_cast<K*>(untyped(&from.first)));
  to.second = std::forward<From>(from).second;
}

// Whether a T is a Member that can be made from the arguments by way of a plain pointer. Each
// Member on the way would cost a store barrier, and keep a fresh object from being rewound.
template <class T, class... Args>
inline constexpr bool kPassesAsPointer = false;
template <class U, class Given>
inline constexpr bool kPassesAsPointer<Member<U>, Given*> = PointerConverts<Given, U>;
template <class U>
inline constexpr bool kPassesAsPointer<Member<U>, Member<U>> = true;

template <class T>
inline constexpr bool kIsPlainMember = false;
template <class U>
inline constexpr bool kIsPlainMember<Member<U>> = true;

// A T that is larger than `MostBytes` is boxed too.
template <class T, std::size_t MostBytes = kMaxInlineArrayBytes>
struct Stored {
  static constexpr bool kIsBoxed = !kCanLieInline<T> || sizeof(T) > MostBytes;
  using Cell = std::conditional_t<kIsBoxed, Member<T>, T>;

  // What to assign to a Cell.
  template <class... Args>
  static auto build(Args&&... args) {
    if constexpr (kIsBoxed) {
      return make<T>(std::forward<Args>(args)...);
    } else if constexpr (kPassesAsPointer<T, std::remove_cvref_t<Args>...>) {
      return plain_pointer(args...);
    } else {
      return T(std::forward<Args>(args)...);
    }
  }

  template <class MaybeConstCell>
  [[gnu::always_inline]] static auto& value_in(MaybeConstCell& cell) {
    if constexpr (kIsBoxed) {
      return *cell;
    } else {
      return cell;
    }
  }

  // Lets go of what an element that has left its container refers to. The checked build would take
  // a plain pointer in it for one that was left in the heap.
  static void vacate([[maybe_unused]] Cell& cell) {
    if constexpr (kIsPlainMember<Cell>) {
      cell = nullptr;  // which needs no barrier
    } else if constexpr (HasReferences<Cell> || check::MayHoldPlainPointer<Cell>) {
      alignas(Cell) std::array<std::byte, sizeof(Cell)> zeroes{};
      assign_cell(cell, std::move(*std::launder(reinterpret_cast<Cell*>(zeroes.data()))));
    }
  }

 private:
  template <class U>
  static U* plain_pointer(U* pointer) {
    return pointer;
  }
  template <class U>
  static U* plain_pointer(const Member<U>& member) {
    return member.get();
  }
};

}  // namespace tandem::detail
