#pragma once

// How each kind of key is passed, hashed and compared.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tandem/detail/container_errors.h"
#include "tandem/identity_hash.h"
#include "tandem/member.h"
#include "tandem/string.h"

namespace tandem::detail {

// A key is passed as an Argument. view() is what is hashed and compared; keep() is what is stored.
template <class K>
struct Key {
  using Argument = K;
  using DefaultHash = std::hash<K>;

  template <class Query>
  static const Query& view(const Query& key) {
    return key;  // NOLINT(bugprone-return-const-ref-from-parameter): used at once
  }
  template <class Given>
  static Given&& keep(Given&& key) {
    return std::forward<Given>(key);
  }
};

template <class T>
class Key<Member<T>> {
 public:
  using Argument = Key;
  struct DefaultHash {
    std::size_t operator()(const T* object) const { return identity_hash(object); }
  };

  // NOLINTBEGIN(google-explicit-constructor)
  Key(T* object) : object_(object) {}
  template <class Other, PointerConverts<T> U>
  Key(const Reference<Other, U>& reference) : object_(reference.operator->()) {}
  // NOLINTEND(google-explicit-constructor)

  static T* view(const Key& key) { return key.object_; }
  static T* keep(const Key& key) { return key.object_; }

 private:
  T* object_;
};

template <class S>
  requires std::same_as<std::remove_const_t<S>, String>
class Key<Member<S>> {
 public:
  using Argument = Key;
  using DefaultHash = std::hash<std::string_view>;

  // NOLINTBEGIN(google-explicit-constructor)
  template <std::convertible_to<std::string_view> Text>
  Key(const Text& text) : text_(text) {}
  Key(const String* string) : string_(string) {
    if (string == nullptr) throw_null_key();
    text_ = string->view();
  }
  template <class Other, PointerConverts<const String> U>
  Key(const Reference<Other, U>& reference) : Key(reference.operator->()) {}
  Key(std::nullptr_t) = delete;
  // NOLINTEND(google-explicit-constructor)

  static std::string_view view(const Key& key) { return key.text_; }
  static S* keep(const Key& key) {
    return key.string_ != nullptr ? static_cast<S*>(untyped(key.string_)) : make_string(key.text_);
  }

 private:
  const String* string_ = nullptr;
  std::string_view text_;
};

}  // namespace tandem::detail
