#include <cstring>

#include "mutator_api/freeze/object_list.h"
#include "mutator_api/freeze/object_parts.h"
#include "mutator_api/freeze/own_scope.h"
#include "mutator_api/freeze/records.h"
#include "mutator_api/freeze/type_table.h"
#include "tandem/freeze.h"

namespace tandem::detail {
namespace frozen {
namespace {

// Some bytes of an object's elements, which count as written if its body is being moved.
class WrittenElements {
 public:
  WrittenElements(Object* object, std::size_t offset, std::size_t bytes) : bytes_(bytes) {
    if (header_of(object).peek().is_large_array()) {
      const ForwardingWord::Value word = head_of(object).forwarding.load();
      pass_ = word.is_tagged() ? enter_gate(head_of(object)) : BodyPass{word.body(), nullptr};
    } else {
      pass_.body = elements_of(object);
    }
    pass_.body += offset;
  }
  WrittenElements(const WrittenElements&) = delete;
  WrittenElements& operator=(const WrittenElements&) = delete;
  ~WrittenElements() {
    if (pass_.checkpoint != nullptr) leave_gate(*pass_.checkpoint, pass_.body, bytes_);
  }

  [[nodiscard]] std::byte* data() const { return pass_.body; }

 private:
  BodyPass pass_{};
  std::size_t bytes_;
};

// Makes the objects of records that have been checked. It keeps no plain pointer across a
// safepoint(), and every object is fit to be traced at each of them.
class GraphBuilder {
 public:
  GraphBuilder(const Schema& schema, Cursor records) : schema_(schema), records_(records) {}

  Object* build() {
    for_each_record(&GraphBuilder::allocate);
    for_each_record(&GraphBuilder::link);
    if (std::ranges::any_of(schema_, [](const auto& type) { return type.is_valid != nullptr; })) {
      for_each_record(&GraphBuilder::validate);
    }
    return objects_.size() != 0 ? objects_[0] : nullptr;
  }

 private:
  struct Record {
    std::size_t number;
    const FrozenType& type;
    std::size_t length;
    Cursor content;
  };

  // Which bytes of a value to fill.
  enum Fill : std::uint8_t { kPlain = 1, kReferences = 2, kAll = kPlain | kReferences };

  void for_each_record(void (GraphBuilder::*step)(Record)) {
    Cursor in = records_;
    for (std::size_t number = 0; in.bytes_left() != 0; ++number, safepoint()) {
      const RecordHead head = take_record_head(in, schema_);
      const FrozenType& type = schema_[head.type];
      (this->*step)({number, type, head.length, in});
      in.skip(type.fixed_layout.bytes + (head.length * type.element_layout.bytes));
    }
  }

  // The plain fields come now, before any `visit` can read them.
  void allocate(Record record) {
    void* object = or_throw(record.type.allocate(record.length));
    fill(static_cast<std::byte*>(object), record.type.fixed_layout, record.content, kPlain);
    objects_.append(static_cast<Object*>(object));
  }

  void link(Record record) {
    fill(reinterpret_cast<std::byte*>(objects_[record.number]), record.type.fixed_layout,
         record.content, kReferences);
    const ValueLayout& layout = record.type.element_layout;
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      const std::size_t bytes = count * layout.bytes;
      const WrittenElements piece(objects_[record.number], first * layout.bytes, bytes);
      if (layout.references.empty()) {
        record.content.take({piece.data(), bytes});
        return;
      }
      for (std::size_t at = 0; at < bytes; at += layout.bytes) {
        fill(piece.data() + at, layout, record.content, kAll);
      }
    });
  }

  void validate(Record record) {
    const FrozenType& type = record.type;
    if (type.is_valid == nullptr) return;
    const auto require_valid = [&](std::size_t first, std::size_t count) {
      if (type.is_valid(objects_[record.number], first, count)) return;
      throw_corrupt("object " + std::to_string(record.number) + " is not a valid " + type.name);
    };
    if (type.fixed_layout.bytes != 0) {
      require_valid(0, record.length);
    } else {
      for_each_piece(record, require_valid);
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

  void fill(std::byte* value, const ValueLayout& layout, Cursor& in, Fill which) const {
    const auto fill_plain = [&](std::size_t from, std::size_t to) {
      if ((which & kPlain) != 0) {
        in.take({value + from, to - from});
      } else {
        in.skip(to - from);
      }
    };
    std::size_t at = 0;
    for (const ReferenceField& field : layout.references) {
      fill_plain(at, field.offset);
      at = field.offset + sizeof(Slot);
      const Word word(in.take<std::uint64_t>());
      if ((which & kReferences) == 0 || word.bits() == 0) continue;
      const std::uintptr_t bits =
          word.has_object() ? address_of(objects_[word.number()]) | word.marks() : word.bits();
      reinterpret_cast<Slot*>(value + field.offset)->store(pointer_at<void>(bits));
    }
    fill_plain(at, layout.bytes);
  }

  const Schema& schema_;
  const Cursor records_;
  ObjectList objects_;
};

Root<Object> read_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits) {
  const Schema schema = make_schema(root_type);
  const Blocks blocks = read_blocks(in, limits.max_bytes);
  Cursor content(blocks);
  match_type_table(content, schema);
  check_records(content, schema, limits.max_objects);
  const Scope scope;
  return GraphBuilder(schema, content).build();
}

}  // namespace
}  // namespace frozen

void* thaw_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits) {
  require_own_scope("thaw()");
  Root<Object> root;
  {
    const Unscoped blocking;
    root = frozen::read_graph(in, root_type, limits);
  }
  return root.get();
}

}  // namespace tandem::detail
