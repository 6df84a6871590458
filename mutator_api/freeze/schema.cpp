#include "mutator_api/freeze/schema.h"

#include <algorithm>
#include <string>

namespace tandem::detail::frozen {
namespace {

std::string full_name(const Type& type) {
  if (type.kind == FrozenKind::array && !type.is_string) {
    return "Array<" + full_name(*type.element) + ">";
  }
  if (type.kind == FrozenKind::fields || type.kind == FrozenKind::bytes || type.parts.empty()) {
    return type.name;
  }
  std::string name = type.name + "<";
  for (const Part& part : type.parts) name += full_name(*part.type) + ",";
  name.back() = '>';
  return name;
}

std::size_t place_in(Schema& schema, const Type& type) {
  const auto is_it = [&](const FrozenType& placed) {
    return placed.type.spelling == type.spelling;
  };
  const auto place = static_cast<std::size_t>(std::ranges::find_if(schema, is_it) - schema.begin());
  if (place != schema.size()) return place;

  if (type.allocate_zeroed == nullptr && !type.is_string) {
    refuse_as_bytes(type, "it can no longer be copied as bytes");
  }
  const std::string& name = schema.emplace_back(type).name;
  if (!is_frozen_name(name)) {
    refuse_type(type, "its kName must be 1 to 1024 printable ASCII characters");
  }
  const FrozenType& twin = *std::ranges::find(schema, name, &FrozenType::name);
  // Arrays or containers of long and of long long, say, are rightly named alike.
  if (&twin.type != &type && type.kind != FrozenKind::array &&
      type.kind != FrozenKind::collection) {
    refuse_type(type, std::string(twin.type.spelling) + " is named " + in_quotes(name) +
                          " too; give each type a kName of its own");
  }
  return place;
}

}  // namespace

FrozenLayout::FrozenLayout(const Type* its_type, std::size_t value_bytes, std::size_t alignment)
    : ValueLayout(its_type != nullptr ? its_type->as_bytes : FreezableBytes(), value_bytes,
                  alignment),
      type(its_type),
      listed(its_type != nullptr ? listed_bytes(*its_type) : ListedBytes()) {}

FrozenType::FrozenType(const Type& described)
    : type(described),
      name(full_name(type)),
      fixed_layout(type.kind == FrozenKind::array ? nullptr : &type, type.info->fixed_bytes,
                   type.info->alignment),
      element_layout(type.element, type.info->element_bytes, type.info->alignment) {}

Schema make_schema(TypeSet& types) {
  Schema schema;
  place_in(schema, types.root());
  for (std::size_t done = 0; done != schema.size();) {
    FrozenType& type = schema[done++];
    for (FrozenLayout* layout : {&type.fixed_layout, &type.element_layout}) {
      if (layout->type == nullptr) continue;
      types.resolve(*layout->type, *layout);
      for (ReferenceField& field : layout->references) {
        if (field.kind == ReferenceKind::weak) continue;
        const Type* target = field.type;
        if (field.kind == ReferenceKind::container) {
          if (target->contents.array == nullptr) {
            throw_mismatched("it has format 1, which cannot hold a " + full_name(*target));
          }
          target = &types.find(target->contents.array);
        }
        field.target = place_in(schema, *target);
      }
    }
  }
  return schema;
}

}  // namespace tandem::detail::frozen
