#include <ranges>
#include <stdexcept>
#include <string>

#include "mutator_api/freeze/object_list.h"
#include "mutator_api/freeze/records.h"
#include "mutator_api/freeze/written_elements.h"
#include "tandem/string.h"

namespace tandem::detail::frozen {
namespace {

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
    if (record.type.is_string) {
      std::string text(record.length, '\0');
      record.content.take(std::as_writable_bytes(std::span(text)));
      object = make_string(text);
    } else {
      object = or_throw(record.type.allocate(record.length));
      take_plain_bytes(static_cast<std::byte*>(object), record.type.fixed_layout, record.content);
    }
    objects_.append(static_cast<Object*>(object));
  }

  void link(Record record) {
    if (record.type.is_string) return;
    take_references(record, kFixedPart, reinterpret_cast<std::byte*>(objects_[record.number]));
    const ValueLayout& layout = record.type.element_layout;
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      const WrittenElements piece(objects_[record.number], first, count);
      if (layout.references.empty()) {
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
      in.skip(field.bytes());
      at = field.offset + field.bytes();
    }
    in.take({value + at, layout.bytes - at});
  }

  void take_references(Record& record, std::size_t value_index, std::byte* value) {
    const ValueLayout& layout =
        value_index == kFixedPart ? record.type.fixed_layout : record.type.element_layout;
    for (const ReferenceField& field : layout.references) {
      Cursor in = record.content;
      in.skip(field.offset);
      const Word word(in.take<std::uint64_t>());
      if (word.bits() == 0) continue;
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
        container.field->container.refill({owner, value, container.field->offset},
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
    if (type.is_valid != nullptr) require(type.is_valid(objects_[record.number]));
    if (type.are_valid == nullptr) return;
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      require(type.are_valid(objects_[record.number], first, count));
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
