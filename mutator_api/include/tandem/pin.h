#pragma once

// Pin: the one kind of reference whose pointer may be used outside a Scope.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tandem/abi/origin.h"
#include "tandem/array.h"
#include "tandem/detail/check.h"
#include "tandem/detail/pointer_like.h"
#include "tandem/string.h"

namespace tandem {

// Keeps one object alive and in place across Scopes, with the elements of an Array or the bytes of
// a String: for I/O and C callbacks. It is made inside a Scope. After that its pointers are good on
// any thread, with or without a Scope, though the object's Members still need one. Like a Root, it
// holds null once its Heap has gone.
template <class T>
class Pin : public detail::PointerLike<Pin<T>, T> {
 public:
  constexpr Pin() noexcept = default;

  explicit Pin(T* object, detail::Origin origin = detail::Origin::here()) {
    if (object == nullptr) return;
    detail::require_scope("making a Pin");
    if constexpr (kIsString) long_bytes_ = LongBytes(object->long_bytes(), origin);
    handle_ = detail::new_handle_from(origin, detail::HandleKind::pin);
    handle_->store(detail::check::kept(object));
    // The load leaves a hold, which `object` lacks if it came from another Pin.
    static_cast<void>(handle_->load());
    if constexpr (kIsArray) elements_ = detail::pin_elements(object);
  }

  Pin(Pin&& other) noexcept { swap(other); }
  Pin& operator=(Pin&& other) noexcept {
    Pin(std::move(other)).swap(*this);
    return *this;
  }
  ~Pin() {
    if constexpr (detail::kChecked) detail::checked::obtained_from_pin(handle_);
    if (handle_ != nullptr) detail::unpin(handle_);
  }

  void reset() noexcept { Pin().swap(*this); }

  [[nodiscard]] T* get() const noexcept {
    if (handle_ == nullptr) return nullptr;
    if constexpr (detail::kChecked) detail::checked::obtained_from_pin(handle_);
    // The load leaves a hold, in case another thread ends the Pin before this Scope ends.
    if (detail::this_thread.scope_depth != 0) return static_cast<T*>(handle_->load());
    return detail::pointer_at<T>(static_cast<std::uintptr_t>(handle_->peek()));
  }

  // The elements of a pinned Array of plain data.
  [[nodiscard]] auto* data() const noexcept
    requires detail::kIsArray<std::remove_const_t<T>>
  {
    using Element = typename T::element_type;
    static_assert(!detail::HasReferences<Element>,
                  "tandem: elements that hold Members are reached through get(), set() and views");
    // A mask, because a branch to null draws -Wnull-dereference in the caller.
    const std::uintptr_t mask = std::uintptr_t{is_null()} - 1;
    return detail::pointer_at<std::conditional_t<std::is_const_v<T>, const Element, Element>>(
        detail::address_of(elements_) & mask);
  }
  [[nodiscard]] std::size_t size() const noexcept
    requires detail::kIsArray<std::remove_const_t<T>>
  {
    return is_null() ? 0 : get()->size();
  }

 private:
  friend class detail::PointerLike<Pin, T>;
  static constexpr bool kIsArray = detail::kIsArray<std::remove_const_t<T>>;
  static constexpr bool kIsString = std::is_same_v<std::remove_const_t<T>, String>;

  // A long String keeps its bytes in an Array, which needs a Pin of its own.
  struct Nothing {};
  using LongBytes = std::conditional_t<kIsString, Pin<const Array<char>>, Nothing>;

  [[nodiscard]] bool is_null() const noexcept {
    return handle_ == nullptr || handle_->peek() == detail::StoredWord::null;
  }

  void swap(Pin& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(elements_, other.elements_);
    if constexpr (kIsString) std::swap(long_bytes_, other.long_bytes_);
  }

  [[no_unique_address]] detail::check::OutsideHeap<Pin> outside_heap_;
  detail::Slot* handle_ = nullptr;
  std::byte* elements_ = nullptr;
  [[no_unique_address]] LongBytes long_bytes_;
};

template <class Other, class T>
Pin(const detail::Reference<Other, T>&) -> Pin<T>;

}  // namespace tandem
