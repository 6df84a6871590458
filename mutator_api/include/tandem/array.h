#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "tandem/array_view.h"
#include "tandem/detail/array_access.h"
#include "tandem/detail/element.h"
#include "tandem/make.h"

namespace tandem {

// A managed array of plain data, of Members, or of structs that have `visit`. A large one moves
// while it is being written. An index out of range throws std::out_of_range.
template <class T>
class Array {
  using Element = detail::Element<T>;
  using Access = detail::ElementAccess<T>;

 public:
  using element_type = T;
  using value_type = typename Element::Value;  // U* for Member<U>

  Array() = delete;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  [[nodiscard]] std::size_t size() const noexcept { return detail::array_length<T>(this); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  [[nodiscard, gnu::always_inline]] value_type get(std::size_t index) const {
    [[maybe_unused]] const WhileCopying copying{};
    const detail::check::OpenElements elements;
    return Element::load(to_read(index, elements));
  }

  [[gnu::always_inline]] void set(std::size_t index, const value_type& value) {
    const Access access(this, index, 1);
    Element::store(*access.data(), value);
  }

  // Calls `function(T&)` to change one element. For word-sized plain data the change is atomic, and
  // `function` runs again if another thread comes between.
  template <std::invocable<T&> Function>
  void update(std::size_t index, Function function) {
    const Access access(this, index, 1);
    const detail::OpenWrite write;
    Element::update(*access.data(), function);
  }

  // One field of an element, at the cost of that field alone: get(0, &Table::count).
  template <class F, class Owner>
  [[nodiscard]] auto get(std::size_t index, F Owner::* field) const {
    [[maybe_unused]] const WhileCopying copying{};
    const detail::check::OpenElements elements;
    return detail::Field<F>::load(to_read(index, elements).*field);
  }
  template <class F, class Owner>
  void set(std::size_t index, F Owner::* field, const typename detail::Field<F>::Value& value) {
    Access access(this, index, 1);
    detail::Field<F>::store(access.only(access.data()->*field), value);
  }

  // Word-sized elements are atomic: stores release, and loads acquire.

  value_type exchange(std::size_t index, value_type value)
    requires Element::kIsAtomic
  {
    const Access access(this, index, 1);
    return Element::exchange(*access.data(), value);
  }

  bool compare_exchange(std::size_t index, value_type& expected, value_type desired)
    requires Element::kIsAtomic
  {
    const Access access(this, index, 1);
    return Element::compare_exchange(*access.data(), expected, desired);
  }

  value_type fetch_add(std::size_t index, value_type amount)
    requires(Element::kIsAtomic && std::is_arithmetic_v<T> && !std::same_as<T, bool>)
  {
    const Access access(this, index, 1);
    return Element::atomic(*access.data()).fetch_add(amount, std::memory_order_acq_rel);
  }

  [[nodiscard]] ArrayView<const T> read(std::size_t first, std::size_t count) const {
    return {this, first, count};
  }
  [[nodiscard]] ArrayView<T> write(std::size_t first, std::size_t count) {
    return {this, first, count};
  }
  [[nodiscard]] ArrayView<const T> read() const { return read(0, size()); }
  [[nodiscard]] ArrayView<T> write() { return write(0, size()); }

 private:
  // A copy constructor may allocate, and the body that it reads stays only for this read section.
  using WhileCopying = std::conditional_t<std::is_trivially_copy_constructible_v<value_type>,
                                          std::false_type, detail::NoPolls>;

  [[nodiscard, gnu::always_inline]] const T& to_read(
      std::size_t index, const detail::check::OpenElements& elements) const {
    return *elements.open(this, __builtin_addressof(detail::element_to_read<T>(this, index)), 1);
  }
};

namespace detail {

template <class T>
inline constexpr bool kIsArray = false;
template <class T>
inline constexpr bool kIsArray<Array<T>> = true;

template <class T, Contents TheContents>
[[gnu::always_inline]] inline Array<T>* allocate_array(std::size_t length) {
  static_assert(std::is_trivially_destructible_v<T> && is_movable_v<T>,
                "tandem: elements are moved as bytes and never destroyed; for this type use an "
                "Array of Members");
  static_assert(!std::is_polymorphic_v<T>,
                "tandem: elements are zeroed, not constructed; for a type that has virtual "
                "functions use an Array of Members");
  static_assert(alignof(T) <= kMaxElementAlignment, "tandem: elements are aligned to 1024 at most");
  const TypeInfo& type = kTypeInfo<T, Shape::array>;
  if (length > kMaxInlineArrayBytes / sizeof(T)) {
    return check::obtained(static_cast<Array<T>*>(allocate_large_array(type, length, TheContents)));
  }
  void* memory = allocate_movable<alignof(T)>(cell_bytes_for(length * sizeof(T)));
  if (memory == nullptr) [[unlikely]] {
    return nullptr;
  }
  write_header(memory, Header(type, length));
  if constexpr (kChecked) checked::allocated(memory);
  if constexpr (TheContents == Contents::zeroed) std::memset(memory, 0, length * sizeof(T));
  return static_cast<Array<T>*>(memory);
}

}  // namespace detail

// An array of zeroed elements. Throws std::bad_alloc at the cap, and std::logic_error outside a
// Scope.
template <class T>
Array<T>* make_array(std::size_t length) {
  return detail::or_throw(detail::allocate_array<T, detail::Contents::zeroed>(length));
}

// As make_array(), but returns null at the cap.
template <class T>
[[nodiscard]] Array<T>* try_make_array(std::size_t length) {
  return detail::allocate_array<T, detail::Contents::zeroed>(length);
}

// As make_array(), but the elements hold arbitrary bytes.
template <class T>
[[gnu::always_inline]] inline Array<T>* make_array_for_overwrite(std::size_t length) {
  static_assert(!detail::HasReferences<T>, "tandem: Members must start null; use make_array");
  return detail::or_throw(detail::allocate_array<T, detail::Contents::arbitrary>(length));
}

}  // namespace tandem
