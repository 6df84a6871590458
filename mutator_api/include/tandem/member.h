#pragma once

// The pointer field of a managed object.

#include "tandem/abi/slot.h"
#include "tandem/detail/check.h"
#include "tandem/detail/member_slot.h"
#include "tandem/detail/pointer_like.h"

namespace tandem {

// A reference inside a managed object, which the object's `visit` must name. It is one atomic word:
// stores release and loads acquire. Use it only inside a Scope.
template <class T>
class Member : public detail::Reference<Member<T>, T> {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it converts as a pointer does
  [[gnu::always_inline]] constexpr Member() noexcept { detail::begin_as_null(slot_); }
  constexpr Member(detail::Nullptr auto /*null*/) noexcept : Member() {}
  [[gnu::always_inline]] Member(T* object) { detail::begin_with(slot_, object, object); }
  [[gnu::always_inline]] Member(const Member& other) : Member(other.get()) {}
  template <detail::PointerConverts<T> U>
  Member(const Member<U>& other) : Member(other.get()) {}
  template <class Other, detail::PointerConverts<T> U>
  explicit(detail::kExplicitConversions) Member(const detail::Reference<Other, U>& other)
      : Member(other.operator->()) {}
  // NOLINTEND(google-explicit-constructor)

  [[gnu::always_inline]] Member& operator=(T* object) {
    slot_.store(detail::check::stored(slot_, object));
    return *this;
  }
  Member& operator=(detail::Nullptr auto /*null*/) noexcept {
    detail::check::stored<T>(slot_, nullptr);
    slot_.poke(detail::StoredWord::null);
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
  [[gnu::always_inline]] Member& operator=(const Member& other) {
    slot_.store(detail::check::stored(slot_, other.get()));
    return *this;
  }
  template <class Other, detail::PointerConverts<T> U>
  Member& operator=(const detail::Reference<Other, U>& other) {
    *this = static_cast<T*>(other.operator->());
    return *this;
  }

  [[nodiscard, gnu::always_inline]] T* get() const noexcept { return loaded(slot_.load()); }

  T* exchange(T* object) { return loaded(slot_.exchange(detail::check::stored(slot_, object))); }

  // Never fails spuriously. On failure `expected` receives what the Member holds.
  bool compare_exchange(T*& expected, T* desired) {
    void* seen = detail::untyped(expected);
    const bool swapped = slot_.compare_exchange(seen, detail::check::stored(slot_, desired));
    expected = loaded(seen);
    return swapped;
  }

 private:
  friend class Visitor;
  friend class detail::PointerLike<Member, T>;

  // No barrier: an old address is as far from null as a new one.
  [[nodiscard, gnu::always_inline]] bool is_null() const noexcept {
    detail::check::loaded<T>(slot_, nullptr);
    return slot_.peek() == detail::StoredWord::null;
  }

  [[gnu::always_inline]] T* loaded(void* object) const noexcept {
    return detail::check::loaded(slot_, static_cast<T*>(object));
  }

  // member_slot.h starts it.
  union {
    detail::Slot slot_;  // NOLINT(readability-identifier-naming): private, as its union is
  };
};

template <class Other, class T>
Member(const detail::Reference<Other, T>&) -> Member<T>;

}  // namespace tandem
