#include "mutator_api/freeze/type_table.h"

#include <string>

namespace tandem::detail::frozen {
namespace {

// Calls `function(what, value)` for each number of a type's entry, in the file's order.
template <class Function>
void for_each_figure(const FrozenType& type, Function function) {
  function("the size", type.fixed_layout.bytes);
  function("the element size", type.element_layout.bytes);
  function("the alignment", type.type.info->alignment);
  for (const FrozenLayout* layout : {&type.fixed_layout, &type.element_layout}) {
    function("the number of Members", layout->references.size());
    for (const ReferenceField& field : layout->references) {
      function("the offset of a Member", field.offset);
      function("the kind (0 plain, 1 tagged, 2 weak, 3 container) of a Member",
               static_cast<std::size_t>(field.kind));
      function("the number of the type that is the target of a Member", field.target);
    }
  }
}

[[noreturn]] void throw_other_types(const std::string& what, const std::string& theirs,
                                    const std::string& ours) {
  throw_mismatched(what + " is " + theirs + " there, and " + ours + " here");
}

}  // namespace

void write_type_table(BlockWriter& out, const Schema& schema) {
  for (const FrozenType& type : schema) {
    out.put_as<std::uint32_t>(type.name.size());
    out.put(std::as_bytes(std::span(type.name)));
    for_each_figure(type,
                    [&](const char*, std::size_t value) { out.put_as<std::uint64_t>(value); });
  }
  out.put_as<std::uint32_t>(0);
}

void match_type_table(Cursor& in, const Schema& schema) {
  for (const FrozenType& type : schema) {
    const std::string quoted = in_quotes(type.name);
    if (const std::string name = in.take_name(in.take<std::uint32_t>()); name != type.name) {
      throw_other_types(&type == &schema.front() ? "the root" : "the target of a Member",
                        in_quotes(name), quoted);
    }
    for_each_figure(type, [&](const char* what, std::size_t ours) {
      const auto theirs = in.take<std::uint64_t>();
      if (theirs == ours) return;
      throw_other_types(what + (" of " + quoted), std::to_string(theirs), std::to_string(ours));
    });
  }
  if (in.take<std::uint32_t>() != 0) throw_corrupt("it lists a type that nothing refers to");
}

}  // namespace tandem::detail::frozen
