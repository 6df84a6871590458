#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <string_view>

#include "tandem/detail/type_of.h"

namespace tandem {

class Reachable;
class String;

// Inside a Scope. Null reaches nothing.
template <class T>
[[nodiscard]] Reachable reachable(T* start);

// One object of a traversal. It lasts as long as a plain pointer.
class Reached {
 public:
  [[nodiscard]] void* address() const { return detail::check::obtained(object_); }

  // The object if it was made as exactly a T, or else null. T may be an Array.
  template <class T>
  [[nodiscard]] T* as() const {
    return is<std::remove_cv_t<T>>() ? static_cast<T*>(address()) : nullptr;
  }

  [[nodiscard]] bool is_array() const { return type().fixed_bytes == 0; }

  // The compiler's spelling of its type; for an array, of its elements' type.
  [[nodiscard]] std::string_view type_name() const { return type().name; }

  // Of its fields and elements, without the header.
  [[nodiscard]] std::size_t bytes() const;

 private:
  friend class Reachable;

  explicit Reached(detail::Object* object) : object_(object) {}

  template <class T>
  [[nodiscard]] bool is() const {
    if constexpr (std::same_as<T, String>) {
      if (type_name() == "tandem::String::Long") return true;  // it starts with its String
    } else if constexpr (detail::HasTrailing<T>) {
      if (detail::is_same_type(type(), detail::kTypeInfo<T, detail::Shape::object>)) return true;
    }
    return detail::is_same_type(type(), detail::type_of<T>());
  }

  [[nodiscard]] const detail::TypeInfo& type() const {
    return detail::header_of(object_).peek().type();
  }

  detail::Object* object_;
};

// A range, good for one pass, of an object and all that it reaches through strong references: each
// once, nearest first. It is made and advanced inside a Scope, and survives the end of that Scope,
// so a loop over it may call safepoint(). It keeps alive all that it has found.
class Reachable {
 public:
  class Iterator {
   public:
    using value_type = Reached;
    using difference_type = std::ptrdiff_t;

    Reached operator*() const { return range_->reached(); }
    Iterator& operator++() {
      range_->advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return range_->is_done(); }

   private:
    friend class Reachable;

    explicit Iterator(Reachable& range) : range_(&range) {}

    Reachable* range_;
  };

  Reachable(Reachable&& other) noexcept;
  Reachable& operator=(Reachable&& other) noexcept;
  ~Reachable();

  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  template <class T>
  friend Reachable reachable(T* start);
  struct Walk;

  explicit Reachable(const void* start);

  [[nodiscard]] Reached reached() const { return Reached(current()); }
  [[nodiscard]] detail::Object* current() const;
  [[nodiscard]] bool is_done() const;
  void advance();

  std::unique_ptr<Walk> walk_;
};

template <class T>
Reachable reachable(T* start) {
  return Reachable(detail::check::kept(start));
}

}  // namespace tandem
