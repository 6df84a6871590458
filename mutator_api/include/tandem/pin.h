#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "tandem/array.h"
#include "tandem/detail/check.h"
#include "tandem/detail/handles.h"
#include "tandem/detail/pointer_like.h"

namespace tandem {

// Keeps one object, or an array's body, alive and in place across Scopes: for I/O and C callbacks.
// It is made inside a Scope. After that its pointers are good on any thread, with or without a
// Scope, though the object's Members still need one.
template <class T>
class Pin : public detail::PointerLike<Pin<T>, T> {
 public:
  constexpr Pin() noexcept = default;

  explicit Pin(T* object) : object_(object) {
    if (object == nullptr) return;
    detail::require_scope("making a Pin");
    handle_ = detail::new_handle(detail::HandleKind::pin);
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
    // The load leaves a hold, in case another thread ends the Pin before this Scope ends.
    if (handle_ != nullptr && detail::this_thread.scope_depth != 0) {
      static_cast<void>(handle_->load());
    }
    if constexpr (detail::kChecked) detail::checked::obtained_from_pin(handle_);
    return object_;
  }

  // The elements of a pinned Array of plain data.
  [[nodiscard]] auto* data() const noexcept
    requires detail::kIsArray<std::remove_const_t<T>>
  {
    using Element = typename T::element_type;
    static_assert(!detail::HasReferences<Element>,
                  "tandem: elements that hold Members are reached through get(), set() and views");
    return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Element, Element>*>(
        elements_);
  }
  [[nodiscard]] std::size_t size() const noexcept
    requires detail::kIsArray<std::remove_const_t<T>>
  {
    return object_ != nullptr ? object_->size() : 0;
  }

 private:
  friend class detail::PointerLike<Pin, T>;
  static constexpr bool kIsArray = detail::kIsArray<std::remove_const_t<T>>;

  [[nodiscard]] bool is_null() const noexcept { return object_ == nullptr; }

  void swap(Pin& other) noexcept {
    std::swap(object_, other.object_);
    std::swap(elements_, other.elements_);
    std::swap(handle_, other.handle_);
  }

  [[no_unique_address]] detail::check::OutsideHeap<Pin> outside_heap_;
  T* object_ = nullptr;
  std::byte* elements_ = nullptr;
  detail::Slot* handle_ = nullptr;
};

}  // namespace tandem
