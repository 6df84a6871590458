#pragma once

// A pointer field that can also hold marks or an integer.

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "tandem/abi/slot.h"
#include "tandem/detail/check.h"
#include "tandem/detail/member_slot.h"
#include "tandem/detail/pointer_like.h"

namespace tandem {

// The value of a TaggedMember: a plain pointer with two mark bits, or else a 63-bit integer.
template <class T>
class Tagged {
 public:
  static constexpr unsigned kMaxMarks = 3;
  static constexpr std::int64_t kMaxInteger = INT64_MAX / 2;
  static constexpr std::int64_t kMinInteger = INT64_MIN / 2;

  constexpr Tagged() noexcept = default;

  // NOLINTNEXTLINE(google-explicit-constructor): a pointer is a Tagged with no marks
  Tagged(T* object, unsigned marks = 0) : bits_(detail::address_of(object) | marks) {
    if (marks > kMaxMarks) throw std::out_of_range("tandem: a Tagged has marks from 0 to 3");
    if ((detail::address_of(object) & kMaxMarks) != 0) {
      throw std::invalid_argument(
          "tandem: a Tagged pointer must be a multiple of 4; align this base class");
    }
  }

  template <class Other, detail::PointerConverts<T> U>
  // NOLINTNEXTLINE(google-explicit-constructor): as for a pointer
  explicit(detail::kExplicitConversions) Tagged(const detail::Reference<Other, U>& object)
      : Tagged(object.operator->()) {}

  static Tagged from_integer(std::int64_t value) {
    if (value < kMinInteger || value > kMaxInteger) {
      throw std::out_of_range("tandem: a Tagged integer has 63 bits; box a larger one");
    }
    return from_bits(static_cast<std::uintptr_t>(value) | kIntegerBit);
  }

  [[nodiscard]] bool is_integer() const noexcept { return (bits_ & kIntegerBit) != 0; }

  // Zero for a pointer.
  [[nodiscard]] std::int64_t integer() const noexcept {
    return is_integer() ? static_cast<std::int64_t>(bits_ << 1) >> 1 : 0;
  }

  // Null and zero for an integer.
  [[nodiscard]] T* pointer() const noexcept {
    return is_integer() ? nullptr : detail::pointer_at<T>(bits_ & ~std::uintptr_t{kMaxMarks});
  }
  [[nodiscard]] unsigned marks() const noexcept { return is_integer() ? 0 : bits_ & kMaxMarks; }

  bool operator==(const Tagged&) const = default;

 private:
  template <class>
  friend class TaggedMember;

  // No address in the heap has it, so the collector passes integers by.
  static constexpr std::uintptr_t kIntegerBit = std::uintptr_t{1} << 63;

  static Tagged from_bits(std::uintptr_t bits) {
    Tagged value;
    value.bits_ = bits;
    return value;
  }
  static Tagged from_word(const void* word) { return from_bits(detail::address_of(word)); }
  [[nodiscard]] void* word() const { return detail::pointer_at<void>(bits_); }

  std::uintptr_t bits_ = 0;
};

// A Member that holds a Tagged: for lock-free lists, and for unboxed integers.
template <class T>
class TaggedMember {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it converts as a pointer does
  [[gnu::always_inline]] constexpr TaggedMember() noexcept { detail::begin_as_null(slot_); }
  TaggedMember(Tagged<T> value) { detail::begin_with(slot_, value.pointer(), value.word()); }
  TaggedMember(const TaggedMember& other) : TaggedMember(other.load()) {}
  // NOLINTEND(google-explicit-constructor)

  TaggedMember& operator=(Tagged<T> value) {
    store(value);
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
  TaggedMember& operator=(const TaggedMember& other) {
    store(other.load());
    return *this;
  }

  [[nodiscard, gnu::always_inline]] Tagged<T> load() const noexcept { return loaded(slot_.load()); }
  void store(Tagged<T> value) { slot_.store(stored(value)); }

  // The pointer alone.
  [[nodiscard, gnu::always_inline]] T* get() const noexcept { return load().pointer(); }

  Tagged<T> exchange(Tagged<T> value) { return loaded(slot_.exchange(stored(value))); }

  // Compares the pointer and the marks. Never fails spuriously.
  bool compare_exchange(Tagged<T>& expected, Tagged<T> desired) {
    void* seen = expected.word();
    const bool swapped = slot_.compare_exchange(seen, stored(desired));
    expected = loaded(seen);
    return swapped;
  }

 private:
  friend class Visitor;

  [[nodiscard, gnu::always_inline]] void* stored(Tagged<T> value) const noexcept {
    detail::check::stored(slot_, value.pointer());
    return value.word();
  }
  [[gnu::always_inline]] Tagged<T> loaded(const void* word) const noexcept {
    const Tagged<T> value = Tagged<T>::from_word(word);
    detail::check::loaded(slot_, value.pointer());
    return value;
  }

  // member_slot.h starts it.
  union {
    detail::Slot slot_;  // NOLINT(readability-identifier-naming): private, as its union is
  };
};

}  // namespace tandem
