// Makes the objects of a file of format 1.

#include <ranges>
#include <stdexcept>
#include <string>

#include "mutator_api/freeze/checked_access.h"
#include "mutator_api/freeze/object_list.h"
#include "mutator_api/freeze/records.h"
#include "mutator_api/freeze/written_elements.h"
#include "tandem/string.h"

namespace tandem::detail::frozen {
namespace {

// Calls `function(type, value)` for a value, or for the key and the value of a map's entry.
template <class Function>
void for_value_or_entry(const Type& type, std::byte* value, Function function) {
  if (type.kind != FrozenKind::tuple) return function(type, value);
  for (const Part& part : type.parts) function(*part.type, value + part.offset);
}

// It keeps no plain pointer across a safepoint(), and every object is fit to be traced at each.
class GraphBuilder {
 public:
  GraphBuilder(const Schema& schema, Cursor records) : schema_(schema), records_(records) {}

  Object* build() {
    for_each_record(&GraphBuilder::allocate);
    for_each_record(&GraphBuilder::link);
    // A container within a container is in a later record, and must be whole first.
    for (const Unfilled& container : std::views::reverse(unfilled_)) {
      refill(container);
      safepoint();
    }
    for_each_record(&GraphBuilder::validate);
    return objects_.size() != 0 ? objects_[0] : nullptr;
  }

 private:
  struct Record {
    std::size_t number;
    const FrozenType& type;
    std::size_t length;
    Cursor content;
  };

  // Which value of an object: its fixed part, or else an element.
  static constexpr std::size_t kFixedPart = SIZE_MAX;

  struct Unfilled {
    std::size_t owner;
    std::size_t value_index;
    const ReferenceField* field;
    std::size_t contents;
  };

  void for_each_record(void (GraphBuilder::*step)(Record)) {
    Cursor in = records_;
    for (std::size_t number = 0; in.bytes_left() != 0; ++number, safepoint()) {
      const RecordHead head = take_record_head(in, schema_);
      const FrozenType& type = schema_[head.type];
      (this->*step)({number, type, head.length, in});
      in.skip(type.fixed_layout.bytes + (head.length * type.element_layout.bytes));
    }
  }

  template <class Function>
  static void for_each_piece(const Record& record, Function function) {
    for (std::size_t done = 0; done < record.length; safepoint()) {
      const std::size_t count =
          elements_in_piece(record.type.element_layout.bytes, record.length - done);
      function(done, count);
      done += count;
    }
  }

  // The plain fields come now, before any `visit` can read them.
  void allocate(Record record) {
    void* object = nullptr;
    if (record.type.type.is_string) {
      std::string text(record.length, '\0');
      record.content.take(std::as_writable_bytes(std::span(text)));
      object = make_string(text);
    } else {
      object = record.type.type.allocate_zeroed(record.length);
      take_plain_bytes(static_cast<std::byte*>(object), record.type.fixed_layout, record.content);
    }
    objects_.append(static_cast<Object*>(object));
  }

  void link(Record record) {
    if (record.type.type.is_string) return;
    take_references(record, kFixedPart, reinterpret_cast<std::byte*>(objects_[record.number]));
    const FrozenLayout& layout = record.type.element_layout;
    const bool is_copied_whole = layout.type != nullptr && layout.is_copied_whole();
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      const WrittenElements piece(objects_[record.number], first, count);
      if (is_copied_whole) {
        record.content.take({piece.data(), count * layout.bytes});
        return;
      }
      for (std::size_t i = 0; i < count; ++i) {
        take_plain_bytes(piece.data() + (i * layout.bytes), layout, record.content);
        take_references(record, first + i, piece.data() + (i * layout.bytes));
      }
    });
  }

  // It leaves the references alone, which the collector may be reading.
  static void take_plain_bytes(std::byte* value, const ValueLayout& layout, Cursor in) {
    std::size_t at = 0;
    for (const ReferenceField& field : layout.references) {
      in.take({value + at, field.offset - at});
      in.skip(field.bytes);
      at = field.offset + field.bytes;
    }
    in.take({value + at, layout.bytes - at});
  }

  // What kFields does not list starts anew, and so does a lock.
  void take_references(Record& record, std::size_t value_index, std::byte* value) {
    const FrozenLayout& layout =
        value_index == kFixedPart ? record.type.fixed_layout : record.type.element_layout;
    if (layout.type == nullptr) return;
    if (!layout.listed.empty()) reset_unlisted(*layout.type, value, layout.listed);
    for_value_or_entry(*layout.type, value, renew_all_locks);
    for (const ReferenceField& field : layout.references) {
      Cursor in = record.content;
      in.skip(field.offset);
      const Word word(in.take<std::uint64_t>());
      if (word.bits() == 0 || (!layout.listed.empty() && !layout.listed[field.offset])) continue;
      if (field.kind == ReferenceKind::container) {
        unfilled_.push_back({record.number, value_index, &field, word.number()});
        continue;
      }
      const std::uintptr_t bits =
          word.has_object() ? address_of(objects_[word.number()]) | word.marks() : word.bits();
      reinterpret_cast<Slot*>(value + field.offset)->store(pointer_at<void>(bits));
    }
    record.content.skip(layout.bytes);
  }

  void refill(const Unfilled& container) const {
    Object* owner = objects_[container.owner];
    const auto refill_in = [&](std::byte* value) {
      try {
        container.field->type->contents.refill({owner, value, container.field->offset},
                                               objects_[container.contents]);
      } catch (const std::logic_error&) {
        throw_corrupt("object " + std::to_string(container.owner) +
                      " has a map whose keys are null, repeat, or collide too often");
      }
    };
    if (container.value_index == kFixedPart) {
      refill_in(reinterpret_cast<std::byte*>(owner));
    } else {
      refill_in(WrittenElements(owner, container.value_index, 1).data());
    }
  }

  void validate(Record record) {
    const FrozenType& type = record.type;
    const auto require = [&](bool is_valid) {
      if (is_valid) return;
      throw_corrupt("object " + std::to_string(record.number) + " is not a valid " + type.name);
    };
    const auto check = [&](const Type& of, std::byte* value) {
      if (of.kind == FrozenKind::boolean) require(*value <= std::byte{1});
      if (of.is_valid != nullptr) require(ask_is_valid(of, value));
    };
    if (type.fixed_layout.type != nullptr) {
      const CheckedAccess access(type.type, objects_[record.number]);
      check(type.type, reinterpret_cast<std::byte*>(objects_[record.number]));
    }
    const Type* element = type.type.element;
    if (element == nullptr) return;
    const bool has_rule = element->kind == FrozenKind::boolean ||
                          element->kind == FrozenKind::tuple || element->is_valid != nullptr;
    if (!has_rule) return;
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      Object* object = objects_[record.number];
      std::byte* values = elements_to_read(object) + (first * element->bytes);
      const CheckedAccess access(type.type, object, {values, count * element->bytes});
      for (std::size_t i = 0; i < count; ++i) {
        for_value_or_entry(*element, values + (i * element->bytes), check);
      }
    });
  }

  const Schema& schema_;
  const Cursor records_;
  ObjectList objects_;
  std::vector<Unfilled> unfilled_;
};

}  // namespace

Object* build_graph(const Schema& schema, Cursor records) {
  return GraphBuilder(schema, records).build();
}

}  // namespace tandem::detail::frozen
