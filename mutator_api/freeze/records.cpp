#include "mutator_api/freeze/records.h"

#include <cstring>
#include <string>
#include <utility>

namespace tandem::detail::frozen {
namespace {

using RecordTypes = std::vector<std::uint32_t>;

RecordTypes types_of_records(Cursor in, const Schema& schema, std::size_t max_objects) {
  RecordTypes types;
  while (in.bytes_left() != 0) {
    require_within_limit(types.size() + 1, max_objects);
    const RecordHead head = take_record_head(in, schema);
    in.skip(schema[head.type].fixed_layout.bytes);
    in.skip(head.length, schema[head.type].element_layout.bytes);
    types.push_back(head.type);
  }
  if (!types.empty() && types.front() != 0) throw_corrupt("its root is of the wrong type");
  return types;
}

// Each of its checks returns null, or what is wrong.
class ReferenceChecker {
 public:
  explicit ReferenceChecker(const RecordTypes& types) : types_(types), uses_(types.size()) {}

  // It clears the value's references.
  const char* fault_of_value(std::size_t owner, std::byte* value, const ValueLayout& layout) {
    for (const ReferenceField& field : layout.references) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, value + field.offset, sizeof(bits));
      std::memset(value + field.offset, 0, field.bytes);
      if (const char* fault = fault_of_word(owner, Word(bits), field)) return fault;
    }
    return layout.describes(value) ? nullptr : "fields for which its visit() names other Members";
  }

 private:
  enum class Use : std::uint8_t { none, shared, contents };

  const char* fault_of_word(std::size_t owner, Word word, const ReferenceField& field) {
    if (word.bits() == 0) return nullptr;
    if (field.kind == ReferenceKind::weak) return "a weak Member that is not null";
    if (field.kind != ReferenceKind::tagged && (word.is_integer() || word.marks() != 0)) {
      return "marks or an integer in a plain Member";
    }
    if (!word.has_object()) return nullptr;
    if (word.number() >= types_.size()) return "a reference to an object that is not there";
    if (types_[word.number()] != field.target) return "a reference to the wrong type";

    // Otherwise two containers could end up with the same parts, or one could hold itself.
    const Use use = field.kind == ReferenceKind::container ? Use::contents : Use::shared;
    const Use before = std::exchange(uses_[word.number()], use);
    const bool is_sound =
        use == Use::shared ? before != Use::contents : before == Use::none && word.number() > owner;
    return is_sound ? nullptr : "a reference to another container's contents";
  }

  const RecordTypes& types_;
  std::vector<Use> uses_;
};

}  // namespace

RecordHead take_record_head(Cursor& in, const Schema& schema) {
  const auto type = in.take<std::uint32_t>();
  if (type >= schema.size()) throw_corrupt("an object has a type that is not in its table");
  const std::size_t length = schema[type].has_elements() ? in.take<std::uint64_t>() : 0;
  if (length > schema[type].type.max_elements) {
    throw_corrupt("a " + schema[type].name + " has more trailing elements than fit");
  }
  return {.type = type, .length = length};
}

void check_records(Cursor in, const Schema& schema, std::size_t max_objects) {
  const RecordTypes types = types_of_records(in, schema, max_objects);
  ReferenceChecker checker(types);
  ValueBuffer buffer;
  for (std::size_t number = 0; number < types.size(); ++number) {
    const RecordHead head = take_record_head(in, schema);
    const FrozenType& type = schema[head.type];
    const auto check_values = [&](const ValueLayout& layout, std::size_t count) {
      if (layout.is_plain() || count == 0) {
        in.skip(count, layout.bytes);
        return;
      }
      std::byte* value = buffer.zeroed(layout.bytes, type.type.info->alignment);
      for (; count != 0; --count) {
        in.take({value, layout.bytes});
        if (const char* fault = checker.fault_of_value(number, value, layout)) {
          throw_corrupt("object " + std::to_string(number) + ", a " + type.name + ", has " + fault);
        }
      }
    };
    check_values(type.fixed_layout, 1);
    check_values(type.element_layout, head.length);
  }
}

}  // namespace tandem::detail::frozen
