#pragma once

// What keeps objects alive from outside the heap. A Root owns a handle, which each trace starts
// from.

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "tandem/abi/handles.h"
#include "tandem/abi/origin.h"
#include "tandem/detail/check.h"
#include "tandem/detail/pointer_like.h"

namespace tandem {

// A reference from outside the heap, which keeps its object alive. It is atomic like a Member.
// Whatever takes or gives a T* needs a Scope. The rest works anywhere, and never waits.
template <class T>
class Root : public detail::Reference<Root<T>, T> {
 public:
  // The default arguments note where it is made, for the path to a leak.
  // NOLINTBEGIN(google-explicit-constructor): it converts as a pointer does
  constexpr Root(detail::Origin origin = detail::Origin::here()) noexcept : word_(origin.word) {}
  constexpr Root(detail::Nullptr auto /*null*/,
                 detail::Origin origin = detail::Origin::here()) noexcept
      : word_(origin.word) {}
  Root(T* object, detail::Origin origin = detail::Origin::here()) : word_(origin.word) {
    *this = object;
  }
  Root(const Root& other, detail::Origin origin = detail::Origin::here()) : word_(origin.word) {
    copy_from(other);
  }
  template <detail::PointerConverts<T> U>
  Root(const Root<U>& other, detail::Origin origin = detail::Origin::here()) : word_(origin.word) {
    copy_from(other);
  }
  template <class Other, detail::PointerConverts<T> U>
  explicit(detail::kExplicitConversions)
      Root(const detail::Reference<Other, U>& other, detail::Origin origin = detail::Origin::here())
      : word_(origin.word) {
    *this = other;
  }
  // NOLINTEND(google-explicit-constructor)

  // Moving from a Root is not atomic: no other thread may be using `other`.
  Root(Root&& other) noexcept : word_(other.word()) { other.forget_handle(); }

  ~Root() {
    if (detail::Slot* slot = handle()) detail::delete_handle(slot);
  }

  Root& operator=(T* object) {
    if (object == nullptr) {
      reset();
    } else {
      own_handle().store(detail::check::kept(object));
    }
    return *this;
  }
  Root& operator=(detail::Nullptr auto /*null*/) noexcept {
    reset();
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
  Root& operator=(const Root& other) {
    copy_from(other);
    return *this;
  }
  template <class Other, detail::PointerConverts<T> U>
  Root& operator=(const detail::Reference<Other, U>& other) {
    if constexpr (std::is_same_v<Other, Root<U>>) {
      copy_from(static_cast<const Other&>(other));  // this needs no Scope
    } else {
      *this = static_cast<T*>(other.operator->());
    }
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): with a handle in place, the copy allocates none
  Root& operator=(Root&& other) noexcept {
    if (this == &other) return *this;
    detail::Slot* slot = other.handle();
    for (const void* seen = word(); slot != nullptr && handle_in(seen) == nullptr; seen = word()) {
      if (!try_adopt(slot, seen)) continue;
      if (seen != nullptr) detail::set_origin(*slot, {seen});
      other.forget_handle();
      return *this;
    }
    // Other threads may be reading our handle, so it stays.
    copy_from(other);
    other.reset();
    return *this;
  }

  [[nodiscard, gnu::always_inline]] T* get() const {
    detail::require_scope("reading a Root");
    const detail::Slot* slot = handle();
    return slot != nullptr ? obtained(slot->load()) : nullptr;
  }

  void reset() noexcept {
    if (detail::Slot* slot = handle()) detail::clear_handle(*slot);
  }

  T* exchange(T* object) { return obtained(own_handle().exchange(detail::check::kept(object))); }

  // Never fails spuriously. On failure `expected` receives what the Root holds.
  bool compare_exchange(T*& expected, T* desired) {
    void* seen = detail::untyped(expected);
    const bool swapped = own_handle().compare_exchange(seen, detail::check::kept(desired));
    expected = obtained(seen);
    return swapped;
  }

  // What a path calls it, in place of where it was made. It takes a string literal.
  void set_name(detail::ConstantName name) noexcept {
    const detail::Origin origin = detail::Origin::named(name.text);
    const void* seen = word();
    // Acquire on failure, as in word().
    while (handle_in(seen) == nullptr) {
      if (word_.compare_exchange_weak(seen, origin.word, std::memory_order_acquire)) return;
    }
    detail::set_origin(*handle_in(seen), origin);
  }

 private:
  friend class detail::PointerLike<Root, T>;

  static constexpr std::uintptr_t kIsHandle = 1;

  [[nodiscard]] bool is_null() const noexcept {
    const detail::Slot* slot = handle();
    return slot == nullptr || slot->peek() == detail::StoredWord::null;
  }

  [[gnu::always_inline]] static T* obtained(void* object) noexcept {
    return detail::check::obtained(static_cast<T*>(object));
  }

  // Acquire pairs with try_adopt(), to see the handle as its last owner left it.
  [[nodiscard]] const void* word() const noexcept { return word_.load(std::memory_order_acquire); }
  [[nodiscard]] detail::Slot* handle() const noexcept { return handle_in(word()); }
  [[gnu::always_inline]] static detail::Slot* handle_in(const void* word) noexcept {
    if ((detail::address_of(word) & kIsHandle) == 0) return nullptr;
    auto* slot = detail::pointer_at<detail::Slot>(detail::address_of(word) - kIsHandle);
    if (slot == nullptr) __builtin_unreachable();  // so that a caller tests only the bit
    return slot;
  }

  // Fails if the word is no longer `origin`.
  bool try_adopt(detail::Slot* slot, const void* origin) noexcept {
    const auto* tagged = detail::pointer_at<const void>(detail::address_of(slot) + kIsHandle);
    return word_.compare_exchange_strong(origin, tagged, std::memory_order_acq_rel);
  }
  void forget_handle() noexcept { word_.store(nullptr, std::memory_order_relaxed); }

  // A Root has no handle until it first holds an object, and two threads may race to give it one.
  detail::Slot& own_handle() {
    detail::require_scope("storing a pointer in a Root");
    for (;;) {
      const void* seen = word();
      if (detail::Slot* slot = handle_in(seen)) [[likely]] {
        return *slot;
      }
      detail::Slot* slot = detail::new_handle_from({seen}, detail::HandleKind::root);
      if (try_adopt(slot, seen)) return *slot;
      detail::delete_handle(slot);
    }
  }

  template <class U>
  void copy_from(const Root<U>& other) {
    if (!other) {
      reset();
      return;
    }
    const detail::HandleScope scope;
    *this = scope.is_open() ? static_cast<T*>(other.get()) : nullptr;
  }

  [[no_unique_address]] detail::check::OutsideHeap<Root> outside_heap_;
  std::atomic<const void*> word_;  // its Origin until it has a handle, and then that with kIsHandle
};

template <class T>
Root(T*) -> Root<T>;
template <class Other, class T>
Root(const detail::Reference<Other, T>&) -> Root<T>;

}  // namespace tandem
