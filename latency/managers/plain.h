#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

namespace tandem::latency {

// A plain pointer, spelt like a smart one.
template <class T>
class Plain {
 public:
  using element_type = std::remove_extent_t<T>;

  Plain() = default;
  explicit Plain(void* memory) : pointer_(static_cast<element_type*>(memory)) {
    if (memory == nullptr) throw std::bad_alloc();
  }

  Plain& operator=(std::nullptr_t) {
    pointer_ = nullptr;
    return *this;
  }

  [[nodiscard]] element_type* get() const { return pointer_; }
  element_type* operator->() const { return pointer_; }

 private:
  element_type* pointer_ = nullptr;
};

}  // namespace tandem::latency
