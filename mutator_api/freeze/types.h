#pragma once

// The program's types that a graph may hold, joined into a graph of their own. Both formats start
// from it.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "mutator_api/freeze/format.h"
#include "mutator_api/freeze/value_layout.h"

namespace tandem::detail::frozen {

struct Part {
  Type* type;
  std::size_t offset = 0;
  std::string name{};
};

inline bool is_number(FrozenKind kind) { return kind <= FrozenKind::floating; }
inline bool is_reference(FrozenKind kind) {
  return kind == FrozenKind::member || kind == FrozenKind::tagged || kind == FrozenKind::weak;
}

struct Type : FreezableType {
  explicit Type(FreezableType described) : FreezableType(std::move(described)) {}

  // What format 2's table has as its size.
  [[nodiscard]] std::size_t size_in_table() const {
    if (kind == FrozenKind::repeat) return bytes / parts.front().type->bytes;
    return is_number(kind) || kind == FrozenKind::raw ? bytes : 0;
  }

  std::vector<Part> parts;
  Type* element = nullptr;
  std::optional<std::uint32_t> number;  // its place in TypeSet::reached()

  // TypeSet::lay_out() gives these: its references, and the raw bytes between them. They are also
  // the `parts` of a type without kFields.
  std::optional<ValueLayout> layout;
  std::vector<Part> byte_parts;
};

// Whether `type`, or any value that lies in it or in its containers, passes `test`.
bool holds(const Type& type, bool (*test)(const Type&));

// For each byte of a value, whether kFields leads to it. Empty if no kFields has a say.
using ListedBytes = std::vector<bool>;
ListedBytes listed_bytes(const Type& type);

// For a value whose bytes have come from a file: frees its locks, and those of its listed parts.
void renew_all_locks(const Type& type, std::byte* value);

// Inside a Scope. Gives the bytes of `value` that are not `listed` what the default constructor
// gives them: all of them, if that is empty.
void reset_unlisted(const Type& type, std::byte* value, const ListedBytes& listed);

// Its functions throw std::logic_error if a specialisation of `freezable` is wrong.
class TypeSet {
 public:
  explicit TypeSet(DescribeFreezable describe_root);
  TypeSet(const TypeSet&) = delete;
  TypeSet& operator=(const TypeSet&) = delete;

  // The root's type, and then all that a part or an element leads to.
  [[nodiscard]] const std::vector<Type*>& reached() const { return reached_; }
  [[nodiscard]] Type& root() const { return *reached_.front(); }

  // Whether format 1 can hold the graph, and no type asks for more.
  [[nodiscard]] bool fits_format_1() const;
  // Only format 1 has numbers of over 64 bits.
  [[nodiscard]] bool has_wide_numbers() const;

  [[nodiscard]] Type& find(DescribeFreezable describer);

  // Finds the types that the references of `owner` lead to.
  void resolve(const Type& owner, ValueLayout& layout);

  // For a type that is frozen as bytes, or was before it had kFields.
  void lay_out(Type& type);

 private:
  void join_descriptions();
  void reach(Type& type);
  // The type of a part that lay_out() has found, which has no description.
  Type* part_type(FrozenKind kind, const char* name, std::size_t bytes, Type* target = nullptr);

  std::vector<DescribeFreezable> describers_;  // of the first of `types_`
  std::deque<Type> types_;
  std::vector<Type*> reached_;
};

// A type with kFields is refused as bytes only because of a file, so that is a ThawError.
[[noreturn]] void refuse_as_bytes(const Type& type, const std::string& reason);
[[noreturn]] void refuse_type(const Type& type, const std::string& reason);

}  // namespace tandem::detail::frozen
