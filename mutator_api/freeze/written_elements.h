#pragma once

#include <cstddef>

#include "mutator_api/freeze/object_parts.h"

namespace tandem::detail {

// Some of an object's elements, which count as written if its body is being moved.
class WrittenElements {
 public:
  WrittenElements(Object* object, std::size_t first, std::size_t count) {
    if (header_of(object).peek().is_large_array()) {
      const ForwardingWord::Value word = head_of(object).forwarding.load();
      pass_ = word.is_tagged() ? enter_gate(head_of(object)) : BodyPass{word.body(), nullptr};
    } else {
      pass_.body = elements_of(object);
    }
    const std::size_t element_bytes = header_of(object).peek().type().element_bytes;
    pass_.body += first * element_bytes;
    bytes_ = count * element_bytes;
  }
  WrittenElements(const WrittenElements&) = delete;
  WrittenElements& operator=(const WrittenElements&) = delete;
  ~WrittenElements() {
    if (pass_.checkpoint != nullptr) leave_gate(*pass_.checkpoint, pass_.body, bytes_);
  }

  [[nodiscard]] std::byte* data() const { return pass_.body; }

 private:
  BodyPass pass_{};
  std::size_t bytes_ = 0;
};

}  // namespace tandem::detail
