#include "mutator_api/freeze/schema.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace tandem::detail {
namespace {

[[noreturn]] void refuse_type(const FreezableType& type, const std::string& reason) {
  throw std::logic_error("tandem: " + std::string(type.spelling) + " cannot be frozen: " + reason);
}

// `root`, and all that the lists of `RefersTo` lead to.
std::vector<FreezableType> listed_types(DescribeFreezable root) {
  std::vector<DescribeFreezable> describers{root};
  std::vector<FreezableType> types;
  while (types.size() < describers.size()) {
    for (const DescribeFreezable next : types.emplace_back(describers[types.size()]()).refers_to) {
      if (std::ranges::count(describers, next) == 0) describers.push_back(next);
    }
  }
  return types;
}

const FreezableType& find_listed(const std::vector<FreezableType>& listed, const FrozenType& owner,
                                 std::string_view spelling) {
  const auto found = std::ranges::find(listed, spelling, &FreezableType::spelling);
  if (found != listed.end()) return *found;
  if (spelling == "void") {
    refuse_type(owner,
                "it has an untyped Member, as a ConcurrentMap does; use a typed one, or a HashMap");
  }
  refuse_type(owner, "its visit() leads to " + std::string(spelling) +
                         "; add that type to RefersTo in its tandem::freezable");
}

void add_to_schema(Schema& schema, const FreezableType& type) {
  if (!is_frozen_name(type.name)) {
    refuse_type(type, "its kName must be 1 to 1024 printable ASCII characters");
  }
  const auto twin = std::ranges::find(schema, type.name, &FreezableType::name);
  // Arrays or containers of long and of long long, say, are rightly named alike.
  if (twin != schema.end() && type.info->fixed_bytes != 0 && type.container.bytes == 0) {
    refuse_type(type, std::string(twin->spelling) + " is named \"" + type.name +
                          "\" too; give each type a kName of its own");
  }
  schema.emplace_back(type);
}

void check_references_fit(const FrozenType& type, const ValueLayout& layout) {
  std::size_t end = 0;
  for (const ReferenceField& field : layout.references) {
    if (field.offset < end || field.offset >= layout.bytes) {
      refuse_type(type,
                  "its visit() names Members that overlap or lie outside it; keep each in a "
                  "field of its own");
    }
    end = field.offset + field.bytes();
  }
}

}  // namespace

bool is_frozen_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxFrozenNameBytes &&
         std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
}

Schema make_schema(DescribeFreezable root) {
  const std::vector<FreezableType> listed = listed_types(root);
  Schema schema;
  schema.reserve(listed.size());  // so that adding a type moves no other
  add_to_schema(schema, listed.front());

  const auto place_of = [&](const FreezableType& type) {
    const auto placed = std::ranges::find(schema, type.spelling, &FreezableType::spelling);
    const auto place = static_cast<std::size_t>(placed - schema.begin());
    if (placed == schema.end()) add_to_schema(schema, type);
    return place;
  };

  for (std::size_t done = 0; done != schema.size();) {
    FrozenType& type = schema[done++];
    for (ValueLayout* layout : {&type.fixed_layout, &type.element_layout}) {
      for (ReferenceField& field : layout->references) {
        if (field.kind == ReferenceKind::weak) continue;
        const FreezableType* target = &find_listed(listed, type, field.target_spelling);
        if (field.kind == ReferenceKind::container) {
          field.container = target->container;
          target = &find_listed(listed, type, field.container.contents_spelling);
        }
        field.target = place_of(*target);
      }
      check_references_fit(type, *layout);
    }
  }
  return schema;
}

}  // namespace tandem::detail
