#pragma once

// A value that is frozen as bytes: where its references and its padding are.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/detail/freezable_type.h"

namespace tandem::detail::frozen {

struct Type;

// The numbers are the format's.
enum class ReferenceKind : std::uint8_t { member = 0, tagged = 1, weak = 2, container = 3 };

struct ReferenceField {
  std::size_t offset;
  ReferenceKind kind;
  std::string_view target_spelling;
  // A TypeSet fills these in, unless it is weak. A container is its own target.
  std::size_t bytes = sizeof(Slot);
  Type* type = nullptr;
  // In format 1's Schema, the place of its target; for a container, of its contents.
  std::size_t target = 0;

  bool operator==(const ReferenceField& other) const {
    return offset == other.offset && kind == other.kind && target_spelling == other.target_spelling;
  }
};

// Whether a compiler has spelled our own type `name`. GCC leaves out the namespace, and the program
// may have another compiler than the library.
inline bool spells_detail(std::string_view spelling, const std::string& name) {
  return spelling == name || spelling == "tandem::detail::" + name;
}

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
  ValueLayout(const FreezableBytes& value, std::size_t value_bytes, std::size_t alignment);

  // Whether the `visit` of this value names the same references.
  [[nodiscard]] bool describes(const std::byte* value) const;

  [[nodiscard]] bool has_visit() const { return visit_ != nullptr; }
  // It has neither a `visit` nor padding.
  [[nodiscard]] bool is_plain() const { return visit_ == nullptr && data_bits_.empty(); }

  // In a copy of the bytes from `offset` on.
  void clear_padding(std::span<std::byte> copy, std::size_t offset = 0) const;

  std::size_t bytes;
  std::vector<ReferenceField> references;  // in order of offset

 private:
  struct NamedSlot {
    std::size_t offset;
    SlotKind kind;
    std::string_view target;
  };

  decltype(FreezableBytes::visit) visit_;
  std::vector<NamedSlot> as_visited_;
  std::vector<std::byte> data_bits_;  // empty if there is no padding
};

}  // namespace tandem::detail::frozen
