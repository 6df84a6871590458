#pragma once

// How a `visit` tells what the parts of a value are called. Only the path to a leak listens.

#include <cstddef>
#include <cstdint>

namespace tandem::detail {

// Each part is told before the parts inside it.
class PartSink {
 public:
  struct Part {
    const void* start;
    std::size_t bytes;
  };
  enum class KeyKind : std::uint8_t { other, signed_integer, unsigned_integer };

  // `element_bytes` is 0 unless the field is a fixed array.
  virtual void add_field(const char* name, Part field, std::size_t element_bytes) = 0;
  // A Vector, or a Deque with the position of its first element.
  virtual void add_sequence(Part sequence, const std::size_t* first) = 0;
  virtual void add_entry(Part key, KeyKind kind, Part value) = 0;

 protected:
  ~PartSink() = default;
};

}  // namespace tandem::detail
