#include "mutator_api/freeze/types.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <string>

namespace tandem::detail::frozen {
namespace {

// Marks what lies in a value of `type` at `offset`, but for the gaps between listed fields.
void mark_listed(const Type& type, std::size_t offset, ListedBytes& listed) {
  if (type.kind == FrozenKind::fields || type.kind == FrozenKind::tuple) {
    for (const Part& part : type.parts) mark_listed(*part.type, offset + part.offset, listed);
  } else if (type.kind == FrozenKind::repeat) {
    const Type& element = *type.parts.front().type;
    for (std::size_t at = 0; at < type.bytes; at += element.bytes) {
      mark_listed(element, offset + at, listed);
    }
  } else {
    std::fill_n(listed.begin() + static_cast<std::ptrdiff_t>(offset), type.bytes, true);
  }
}

void check_fields(const Type& type) {
  for (auto field = type.parts.begin(); field != type.parts.end(); ++field) {
    if (!is_frozen_name(field->name)) {
      refuse_type(type, "the name of a field must be 1 to 1024 printable ASCII characters");
    }
    const auto twin = std::find_if(type.parts.begin(), field, [&](const Part& other) {
      return other.offset == field->offset && other.type == field->type;
    });
    if (twin == field) continue;
    refuse_type(type, "its kFields lists one member as " + in_quotes(twin->name) + " and as " +
                          in_quotes(field->name));
  }
}

}  // namespace

void refuse_type(const Type& type, const std::string& reason) {
  throw std::logic_error("tandem: " + std::string(type.spelling) + " cannot be frozen: " + reason);
}

void refuse_as_bytes(const Type& type, const std::string& reason) {
  if (type.kind == FrozenKind::bytes) refuse_type(type, reason);
  throw_mismatched("the file has no names for the fields of " + std::string(type.spelling) +
                   ", and " + reason);
}

bool holds(const Type& type, bool (*test)(const Type&)) {
  std::vector<const Type*> met{&type};
  for (std::size_t done = 0; done < met.size(); ++done) {
    const Type& next = *met[done];
    if (test(next)) return true;
    if (is_reference(next.kind)) continue;
    for (const Part& part : next.parts) {
      if (std::ranges::count(met, part.type) == 0) met.push_back(part.type);
    }
  }
  return false;
}

ListedBytes listed_bytes(const Type& type) {
  if (type.kind == FrozenKind::bytes || type.kind == FrozenKind::collection ||
      !holds(type, [](const Type& held) { return held.kind == FrozenKind::fields; })) {
    return {};
  }
  ListedBytes listed(type.bytes);
  mark_listed(type, 0, listed);
  return listed;
}

void renew_all_locks(const Type& type, std::byte* value) {
  if (type.renew_locks != nullptr) type.renew_locks(value);
  if (type.kind == FrozenKind::fields || type.kind == FrozenKind::tuple) {
    for (const Part& part : type.parts) renew_all_locks(*part.type, value + part.offset);
  } else if (type.kind == FrozenKind::repeat && !is_number(type.parts.front().type->kind)) {
    const Type& element = *type.parts.front().type;
    for (std::size_t at = 0; at < type.bytes; at += element.bytes) {
      renew_all_locks(element, value + at);
    }
  }
}

TypeSet::TypeSet(DescribeFreezable describe_root) {
  Type& root_type = find(describe_root);
  join_descriptions();
  reach(root_type);
  std::size_t parts = 0;
  for (std::size_t done = 0; done != reached_.size();) {
    Type& type = *reached_[done++];
    if (type.kind == FrozenKind::bytes) lay_out(type);
    for (const Part& part : type.parts) reach(*part.type);
    if (type.element != nullptr) reach(*type.element);
    parts += type.parts.size();
  }
  if ((reached_.size() > kMaxTypes || parts > kMaxParts) && !fits_format_1()) {
    refuse_type(root_type, "it leads to more types or fields than a file may have");
  }
  if (has_wide_numbers() && !fits_format_1()) {
    refuse_type(root_type, "it needs format 2, which has no numbers of over 64 bits");
  }
}

bool TypeSet::has_wide_numbers() const {
  return std::ranges::any_of(
      reached_, [](const Type* type) { return is_number(type->kind) && type->bytes > 8; });
}

Type& TypeSet::find(DescribeFreezable describer) {
  const auto found = std::ranges::find(describers_, describer);
  if (found != describers_.end())
    return types_[static_cast<std::size_t>(found - describers_.begin())];
  describers_.push_back(describer);
  return types_.emplace_back(describer());
}

// After this, find() has nothing new to add.
void TypeSet::join_descriptions() {
  for (std::size_t done = 0; done != types_.size();) {
    Type& type = types_[done++];
    for (const FreezablePart& part : type.described_parts) {
      type.parts.push_back({&find(part.type), part.offset, part.name});
    }
    if (type.described_element != nullptr) type.element = &find(type.described_element);
    for (const DescribeFreezable listed : type.refers_to) static_cast<void>(find(listed));
    if (type.contents.array != nullptr) static_cast<void>(find(type.contents.array));
  }
}

void TypeSet::reach(Type& type) {
  if (type.number) return;
  if (!is_frozen_name(type.name)) {
    refuse_type(type, "its kName must be 1 to 1024 printable ASCII characters");
  }
  if (type.kind == FrozenKind::fields) check_fields(type);
  // Format 1 has its own rule for two types without kFields.
  if (type.kind == FrozenKind::fields || type.kind == FrozenKind::bytes) {
    for (const Type* twin : reached_) {
      if (twin->name != type.name) continue;
      if (twin->kind != FrozenKind::fields &&
          (twin->kind != FrozenKind::bytes || type.kind == FrozenKind::bytes)) {
        continue;
      }
      refuse_type(type, std::string(twin->spelling) + " is named " + in_quotes(type.name) +
                            " too; give each type a kName of its own");
    }
  }
  type.number = static_cast<std::uint32_t>(reached_.size());
  reached_.push_back(&type);
}

bool TypeSet::fits_format_1() const {
  return std::ranges::all_of(reached_, [](const Type* type) {
    switch (type->kind) {
      case FrozenKind::text:
      case FrozenKind::weak:
      case FrozenKind::fields:
      case FrozenKind::repeat: return false;
      case FrozenKind::tuple: return type->info == nullptr;  // lay_out() made it
      case FrozenKind::collection: return type->contents.array != nullptr;
      default: return true;
    }
  });
}

void TypeSet::resolve(const Type& owner, ValueLayout& layout) {
  std::size_t end = 0;
  for (ReferenceField& field : layout.references) {
    if (field.kind != ReferenceKind::weak) {
      const std::string spelling(field.target_spelling);
      const auto found = std::ranges::find(types_, spelling, &Type::spelling);
      if (spelling == "void" || spells_detail(spelling, "HashTrie") ||
          spells_detail(spelling, "WeakEntry")) {
        refuse_as_bytes(owner,
                        "it has an untyped Member, a ConcurrentMap or a WeakMap, which only a type "
                        "with kFields can have");
      }
      if (found == types_.end()) {
        refuse_as_bytes(owner, "its visit() leads to " + spelling +
                                   "; add that type to RefersTo in its tandem::freezable");
      }
      field.type = &*found;
      if (field.kind == ReferenceKind::container) field.bytes = found->bytes;
    }
    if (field.offset < end || field.offset >= layout.bytes) {
      refuse_as_bytes(owner,
                      "its visit() names Members that overlap or lie outside it; keep each in a "
                      "field of its own");
    }
    end = field.offset + field.bytes;
  }
}

void TypeSet::lay_out(Type& type) {
  if (type.layout) return;
  if (type.as_bytes.bytes == 0) refuse_as_bytes(type, "it can no longer be copied as bytes");
  resolve(type, type.layout.emplace(type.as_bytes, type.bytes, type.info->alignment));

  std::size_t at = 0;
  const auto add_raw_bytes_to = [&](std::size_t end) {
    if (end > at) type.byte_parts.push_back({part_type(FrozenKind::raw, "raw", end - at), at});
  };
  for (const ReferenceField& field : type.layout->references) {
    add_raw_bytes_to(field.offset);
    Type* part = field.type;
    if (field.kind == ReferenceKind::weak) {
      part = part_type(FrozenKind::tuple, "null", field.bytes);
    } else if (field.kind != ReferenceKind::container) {
      part = field.kind == ReferenceKind::tagged
                 ? part_type(FrozenKind::tagged, "TaggedMember", field.bytes, field.type)
                 : part_type(FrozenKind::member, "Member", field.bytes, field.type);
    }
    type.byte_parts.push_back({part, field.offset});
    at = field.offset + field.bytes;
  }
  add_raw_bytes_to(type.bytes);
  if (type.kind == FrozenKind::bytes) type.parts = type.byte_parts;
}

Type* TypeSet::part_type(FrozenKind kind, const char* name, std::size_t bytes, Type* target) {
  for (Type& type : types_ | std::views::drop(describers_.size())) {
    const bool has_target =
        target == nullptr || (!type.parts.empty() && type.parts[0].type == target);
    if (type.kind == kind && type.bytes == bytes && has_target) return &type;
  }
  Type& type = types_.emplace_back(FreezableType());
  type.kind = kind;
  type.name = name;
  type.bytes = bytes;
  if (target != nullptr) type.parts.push_back({target});
  return &type;
}

}  // namespace tandem::detail::frozen
