#include "mutator_api/freeze/field_table.h"

#include <bit>
#include <set>
#include <string_view>

namespace tandem::detail::frozen {
namespace {

void put_name(BlockWriter& out, const std::string& name) {
  out.put_varint(name.size());
  out.put(std::as_bytes(std::span(name)));
}

bool has_right_size(const FileType& type) {
  switch (type.kind) {
    case FrozenKind::boolean:
    case FrozenKind::character: return type.size == 1;
    case FrozenKind::signed_integer:
    case FrozenKind::unsigned_integer: return std::has_single_bit(type.size) && type.size <= 8;
    case FrozenKind::floating: return type.size == 4 || type.size == 8;
    case FrozenKind::raw:
    case FrozenKind::repeat: return type.size != 0;
    default: return type.size == 0;
  }
}

bool has_right_parts(const FileType& type) {
  std::set<std::string_view> names;
  for (const FileType::Part& part : type.parts) {
    // An Array is never a value, so every value takes at least a byte of the file.
    if (part.type->kind == FrozenKind::array && !is_reference(type.kind)) return false;
    if (part.name.empty() == (type.kind == FrozenKind::fields)) return false;
    if (!part.name.empty() && !names.insert(part.name).second) return false;
  }
  if (type.element != nullptr && type.element->kind == FrozenKind::array) return false;
  switch (type.kind) {
    case FrozenKind::fields:
    case FrozenKind::bytes:
    case FrozenKind::tuple: return true;
    case FrozenKind::collection: return type.parts.size() == 1 || type.parts.size() == 2;
    case FrozenKind::array: return type.parts.empty() && type.element != nullptr;
    case FrozenKind::repeat: return type.parts.size() == 1;
    default: return type.parts.size() == (is_reference(type.kind) ? 1 : 0);
  }
}

}  // namespace

void write_field_table(BlockWriter& out, const TypeSet& types) {
  out.put_varint(types.reached().size());
  for (const Type* type : types.reached()) {
    out.put_as<std::uint8_t>(static_cast<std::size_t>(type->kind));
    put_name(out, type->name);
    out.put_varint(type->size_in_table());
    out.put_varint(type->parts.size());
    for (const Part& part : type->parts) {
      put_name(out, part.name);
      out.put_varint(*part.type->number);
    }
    out.put_varint(type->element != nullptr ? *type->element->number + 1 : 0);
  }
}

FileTypes read_field_table(Cursor& in) {
  const std::size_t count = in.take_varint();
  if (count == 0 || count > std::min(kMaxTypes, in.bytes_left())) {
    throw_corrupt("its table claims " + std::to_string(count) + " types");
  }
  FileTypes types(count);
  const auto type_at = [&](std::size_t number) {
    if (number >= count) throw_corrupt("a type refers to one that is not in its table");
    return &types[number];
  };
  std::size_t all_parts = 0;
  for (FileType& type : types) {
    type.kind = FrozenKind{in.take<std::uint8_t>()};
    type.name = in.take_name(in.take_varint());
    type.size = in.take_varint();
    for (std::size_t parts = in.take_varint(); parts != 0; --parts) {
      if (++all_parts > kMaxParts) throw_corrupt("its types have too many parts");
      std::string name = in.take_name(in.take_varint());
      type.parts.push_back({std::move(name), type_at(in.take_varint())});
    }
    if (const std::size_t element = in.take_varint()) type.element = type_at(element - 1);
  }
  for (const FileType& type : types) {
    if (type.kind > FrozenKind::array || type.name.empty() || !has_right_size(type) ||
        !has_right_parts(type)) {
      throw_corrupt("the entry of " + in_quotes(type.name) + " in its table is malformed");
    }
  }
  return types;
}

}  // namespace tandem::detail::frozen
