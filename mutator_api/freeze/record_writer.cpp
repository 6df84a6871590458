// Writes the records of format 1.

#include <cstring>

#include "mutator_api/freeze/graph_walk.h"
#include "mutator_api/freeze/records.h"

namespace tandem::detail::frozen {
namespace {

class RecordWriter {
 public:
  RecordWriter(const Schema& schema, BlockWriter& out) : out_(out), walk_(out) {
    for (const FrozenType& type : schema) types_.push_back(&type);
  }

  void write_from(const void* root) {
    if (root != nullptr) number_of(root, 0);
    for (std::size_t number = 0; number < walk_.size(); ++number) write_record(number);
  }

 private:
  std::size_t number_of(const void* reference, std::size_t declared) {
    return walk_.number_of(reference, types_[declared]->type, declared);
  }

  void write_record(std::size_t number) {
    const FrozenType& type = *types_[walk_.type_of(number)];
    Object* object = walk_.begin_record(number);
    const std::size_t length = length_of(type.type, object);
    out_.put_as<std::uint32_t>(walk_.type_of(number));
    if (type.has_elements()) out_.put_as<std::uint64_t>(length);
    write_values(type.fixed_layout, object, reinterpret_cast<std::byte*>(object), 1);
    walk_.pause();
    walk_.for_each_piece(number, type.type, length,
                         [&](Object* owner, std::byte* first, std::size_t count) {
                           write_values(type.element_layout, owner, first, count);
                         });
  }

  void write_values(const FrozenLayout& layout, Object* owner, std::byte* values,
                    std::size_t count) {
    const std::span<std::byte> copy = out_.extend(count * layout.bytes);
    copy_racing_bytes(copy, values);
    if (layout.is_plain()) return;
    for (std::size_t at = 0, index = 0; at < copy.size(); at += layout.bytes, ++index) {
      if (index % GraphWalk::kBatch == 0) foresee(layout, values + at, count - index);
      require_described(*layout.type, layout, values + at);
      layout.clear_padding(copy.subspan(at, layout.bytes));
      for (const ReferenceField& field : layout.references) {
        const Word word = word_for(field, owner, values + at);
        if (field.bytes != sizeof(word)) std::memset(&copy[at + field.offset], 0, field.bytes);
        std::memcpy(&copy[at + field.offset], &word, sizeof(word));
      }
    }
  }

  void foresee(const FrozenLayout& layout, const std::byte* values, std::size_t count) {
    if (count == 1) return;
    for (const ReferenceField& field : layout.references) {
      if (field.kind != ReferenceKind::member) continue;
      walk_.foresee(std::min(count, GraphWalk::kBatch),
                    [&](std::size_t i) { return values + (i * layout.bytes) + field.offset; });
    }
  }

  Word word_for(const ReferenceField& field, Object* owner, std::byte* value) {
    if (field.kind == ReferenceKind::weak) return Word(0);
    const void* reference = field.kind == ReferenceKind::container
                                ? field.type->contents.copy({owner, value, field.offset})
                                : reinterpret_cast<const Slot*>(value + field.offset)->load();
    const Word word(address_of(reference));
    return word.has_object() ? word.with_object(number_of(reference, field.target)) : word;
  }

  std::vector<const FrozenType*> types_;
  BlockWriter& out_;
  GraphWalk walk_;
};

}  // namespace

void write_records(BlockWriter& out, const Schema& schema, const void* root) {
  RecordWriter(schema, out).write_from(root);
}

}  // namespace tandem::detail::frozen
