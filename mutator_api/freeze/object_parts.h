#pragma once

// Any object, seen as a fixed part and then some elements. All of this needs a Scope.

#include <algorithm>
#include <cstddef>

#include "collector/heap/object_model.h"
#include "collector/runtime/runtime.h"
#include "tandem/detail/array_access.h"

namespace tandem::detail {

// The object of a loaded reference, which may have marks or point to a base class. Null for a word
// that refers to none.
inline Object* object_of(const void* reference) {
  const RegionTable& table = Runtime::current().parts.pool.table();
  const StoredWord word = stored_word(reference);
  return table.contains(word) ? table.object_at(word) : nullptr;
}

inline std::size_t element_count(const Object* object) {
  return ObjectView(object).element_count();
}
inline std::byte* elements_of(const Object* object) { return ObjectView(object).elements(); }

// The same for a reader that may poll before it is done. The collector has looked at its claims
// already if a copy of the body has begun, so that copy is spoiled.
inline std::byte* elements_to_read(const Object* object) {
  if (!header_of(object).peek().is_large_array()) return elements_of(object);
  const ForwardingWord::Value word = head_of(object).forwarding.load();
  return word.is_tagged() && this_thread.is_in_long_scope ? pin_body(head_of(object)) : word.body();
}

// Elements are worked on in pieces, and a Scope may be renewed between two of them.
inline std::size_t elements_in_piece(std::size_t element_bytes, std::size_t elements_left) {
  constexpr std::size_t kBytes = std::size_t{8} << 10;
  return std::min(elements_left, divide_up(kBytes, element_bytes));
}

}  // namespace tandem::detail
