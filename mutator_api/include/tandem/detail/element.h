#pragma once

// How one element, or one field of it, is read and written.

#include <atomic>
#include <bit>
#include <type_traits>

#include "tandem/member.h"
#include "tandem/tagged_member.h"
#include "tandem/visitor.h"

namespace tandem::detail {

// Anything larger than a word is copied, and is no more atomic than a plain struct.
template <class T>
struct Element {
  using Value = T;
  static constexpr bool kIsAtomic = false;

  static Value load(const T& element) { return element; }
  static void store(T& element, const Value& value) { element = value; }
  template <class Function>
  static void update(T& element, Function& function) {
    function(element);
  }
};

template <class T>
concept PlainWord = std::is_trivially_copyable_v<T> && std::is_copy_assignable_v<T> &&
                    !HasReferences<T> && sizeof(T) <= 8 && std::has_single_bit(sizeof(T));

// Ordered like a Member: stores release, and loads acquire.
template <PlainWord T>
struct Element<T> {
  using Value = T;
  static constexpr bool kIsAtomic = true;

  static std::atomic_ref<T> atomic(const T& element) {
    return std::atomic_ref<T>(*static_cast<T*>(untyped(&element)));
  }
  static Value load(const T& element) { return atomic(element).load(std::memory_order_acquire); }
  static void store(T& element, Value value) {
    atomic(element).store(value, std::memory_order_release);
  }
  static Value exchange(T& element, Value value) {
    return atomic(element).exchange(value, std::memory_order_acq_rel);
  }
  static bool compare_exchange(T& element, Value& expected, Value desired) {
    return atomic(element).compare_exchange_strong(expected, desired, std::memory_order_acq_rel);
  }
  template <class Function>
  static void update(T& element, Function& function) {
    for (Value seen = load(element);;) {
      Value changed = seen;
      function(changed);
      if (compare_exchange(element, seen, changed)) return;
    }
  }
};

template <class Reference, class V>
struct ReferenceElement {
  using Value = V;
  static constexpr bool kIsAtomic = true;

  [[gnu::always_inline]] static void store(Reference& element, Value value) { element = value; }
  static Value exchange(Reference& element, Value value) { return element.exchange(value); }
  static bool compare_exchange(Reference& element, Value& expected, Value desired) {
    return element.compare_exchange(expected, desired);
  }
  template <class Function>
  static void update(Reference& element, Function& function) {
    function(element);
  }
};

template <class U>
struct Element<Member<U>> : ReferenceElement<Member<U>, U*> {
  [[gnu::always_inline]] static U* load(const Member<U>& element) { return element.get(); }
};

template <class U>
struct Element<TaggedMember<U>> : ReferenceElement<TaggedMember<U>, Tagged<U>> {
  [[gnu::always_inline]] static Tagged<U> load(const TaggedMember<U>& element) {
    return element.load();
  }
};

// A field is atomic as an element would be, if it is aligned for that.
template <class T>
struct Field : Element<T> {};

template <PlainWord T>
  requires(alignof(T) < sizeof(T))
struct Field<T> {
  using Value = T;
  static Value load(const T& field) { return field; }
  static void store(T& field, const Value& value) { field = value; }
};

}  // namespace tandem::detail
