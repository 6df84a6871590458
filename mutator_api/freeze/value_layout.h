#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tandem/detail/freezable_type.h"

namespace tandem::detail {

// The numbers are the format's.
enum class ReferenceKind : std::uint8_t { member = 0, tagged = 1, weak = 2, container = 3 };

struct ReferenceField {
  std::size_t offset;
  ReferenceKind kind;
  std::string_view target_spelling;
  // The Schema fills these in.
  std::size_t target = 0;  // its place there, unless it is weak; for a container, its contents'
  FreezableContainer container{};

  [[nodiscard]] std::size_t bytes() const { return std::max(container.bytes, sizeof(Slot)); }
  bool operator==(const ReferenceField& other) const {
    return offset == other.offset && kind == other.kind && target_spelling == other.target_spelling;
  }
};

// Zeroed memory outside the heap, aligned for the values of a type.
class ValueBuffer {
 public:
  // Good until the next call.
  std::byte* zeroed(std::size_t bytes, std::size_t alignment);

 private:
  std::vector<std::byte> memory_;
};

// Where the references and the padding are in an object's fixed part, or in one element. It learns
// the references from the `visit` of a zeroed value.
class ValueLayout {
 public:
  ValueLayout(const FreezablePart& part, std::size_t value_bytes, std::size_t alignment);

  // Whether the `visit` of this value names the same references.
  [[nodiscard]] bool describes(const std::byte* value) const;

  // It has neither a `visit` nor padding.
  [[nodiscard]] bool is_plain() const { return visit_ == nullptr && data_bits_.empty(); }

  void clear_padding(std::byte* value) const;

  std::size_t bytes;
  std::vector<ReferenceField> references;  // in order of offset

 private:
  decltype(FreezablePart::visit) visit_;
  std::vector<ReferenceField> as_visited_;
  std::vector<std::byte> data_bits_;  // empty if there is no padding
};

}  // namespace tandem::detail
