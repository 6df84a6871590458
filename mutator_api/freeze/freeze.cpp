#include "tandem/freeze.h"

#include <array>
#include <cstring>

#include "arch/cpu.h"
#include "mutator_api/freeze/object_index.h"
#include "mutator_api/freeze/object_parts.h"
#include "mutator_api/freeze/own_scope.h"
#include "mutator_api/freeze/type_table.h"
#include "tandem/string.h"

namespace tandem::detail {
namespace frozen {
namespace {

// Other threads may be writing `from`. Objects and bodies begin and end on whole words, and no word
// is torn.
void copy_racing_bytes(std::span<std::byte> to, const std::byte* from) {
  while (!to.empty()) {
    alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> word{};
    const std::size_t skipped = address_of(from) % word.size();
    const std::size_t count = std::min(word.size() - skipped, to.size());
    arch::copy_racing_word(word.data(), from - skipped);
    if (count == word.size()) [[likely]] {
      std::memcpy(to.data(), word.data(), word.size());  // one move
    } else {
      std::memcpy(to.data(), word.data() + skipped, count);
    }
    from += count;
    to = to.subspan(count);
  }
}

// Writes a record for each object, breadth first. It keeps no plain pointer across a pause().
class RecordWriter {
 public:
  RecordWriter(const Schema& schema, BlockWriter& out) : schema_(schema), out_(out) {}

  void write_from(const void* root) {
    if (root != nullptr) number_of(root, 0);
    for (std::size_t number = 0; number < types_.size(); ++number) write_record(number);
  }

 private:
  std::size_t number_of(const void* reference, std::size_t declared_type) {
    Object* object = object_of(reference);
    const Header header = header_of(object).peek();
    const FrozenType& declared = schema_[declared_type];
    // A String is one of two types, and a user can make neither but as a String.
    if (!declared.is_string && !is_same_type(header.type(), *declared.info)) {
      throw FreezeError("tandem: a reference to " + std::string(declared.spelling) + " holds a " +
                        std::string(header.type().name) +
                        ", and cannot be frozen; declare it with the object's own type, and make "
                        "one that has a trailing_type with make_with_trailing()");
    }
    if (header.has(Header::kInert)) {
      throw FreezeError("tandem: the graph holds a " + std::string(declared.spelling) +
                        " whose constructor threw, and cannot be frozen; unlink it");
    }
    const std::size_t number = index_.number_of(object);
    if (number == types_.size()) types_.push_back(static_cast<std::uint32_t>(declared_type));
    return number;
  }

  void write_record(std::size_t number) {
    const FrozenType& type = schema_[types_[number]];
    Object* object = index_.objects()[number];
    const std::size_t length = type.is_string ? as_string(object).size() : element_count(object);
    out_.put_as<std::uint32_t>(types_[number]);
    if (type.has_elements()) out_.put_as<std::uint64_t>(length);
    write_values(type, type.fixed_layout, object, reinterpret_cast<std::byte*>(object), 1);
    pause();

    const ValueLayout& layout = type.element_layout;
    for (std::size_t done = 0; done < length; pause()) {
      const std::size_t count = elements_in_piece(layout.bytes, length - done);
      object = index_.objects()[number];
      if (type.is_string) {
        out_.put(std::as_bytes(std::span(as_string(object).data() + done, count)));
      } else {
        write_values(type, layout, object, elements_of(object) + (done * layout.bytes), count);
      }
      done += count;
    }
  }

  static const String& as_string(const Object* object) {
    return *reinterpret_cast<const String*>(object);
  }

  void write_values(const FrozenType& type, const ValueLayout& layout, Object* owner,
                    std::byte* values, std::size_t count) {
    const std::span<std::byte> copy = out_.extend(count * layout.bytes);
    copy_racing_bytes(copy, values);
    if (layout.is_plain()) return;
    for (std::size_t at = 0; at < copy.size(); at += layout.bytes) {
      if (!layout.describes(values + at)) {
        throw FreezeError("tandem: the visit() of " + std::string(type.spelling) +
                          " names other Members in one object than in another, so it cannot be "
                          "frozen; name them all, always");
      }
      layout.clear_padding(&copy[at]);
      for (const ReferenceField& field : layout.references) {
        const Word word = word_for(field, owner, values + at);
        std::memset(&copy[at + field.offset], 0, field.bytes());
        std::memcpy(&copy[at + field.offset], &word, sizeof(word));
      }
    }
  }

  Word word_for(const ReferenceField& field, Object* owner, std::byte* value) {
    if (field.kind == ReferenceKind::weak) return Word(0);
    const void* reference = field.kind == ReferenceKind::container
                                ? field.container.copy_contents({owner, value, field.offset})
                                : reinterpret_cast<const Slot*>(value + field.offset)->load();
    const Word word(address_of(reference));
    return word.has_object() ? word.with_object(number_of(reference, field.target)) : word;
  }

  void pause() {
    if (!out_.has_full_block()) {
      safepoint();
      return;
    }
    const Unscoped blocking;
    out_.write_full_blocks();
    index_.make_room(2 * kBlockBytes / sizeof(Word));
  }

  const Schema& schema_;
  BlockWriter& out_;
  ObjectIndex index_;
  std::vector<std::uint32_t> types_;  // of each object in the index
};

}  // namespace
}  // namespace frozen

void freeze_graph(std::ostream& out, const void* root, DescribeFreezable root_type) {
  require_own_scope("freeze()");
  const Root<Object> kept = object_of(root);
  const Unscoped blocking;
  const Schema schema = make_schema(root_type);
  frozen::BlockWriter blocks(out);
  frozen::write_type_table(blocks, schema);
  {
    const Scope scope;
    frozen::RecordWriter(schema, blocks).write_from(kept.get());
  }
  blocks.finish();
}

}  // namespace tandem::detail
