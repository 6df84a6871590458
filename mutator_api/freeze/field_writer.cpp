// Writes the records of format 2.

#include <algorithm>
#include <array>
#include <string>

#include "mutator_api/freeze/checked_access.h"
#include "mutator_api/freeze/field_records.h"
#include "mutator_api/freeze/graph_walk.h"

namespace tandem::detail::frozen {
namespace {

class FieldWriter {
 public:
  FieldWriter(const TypeSet& types, BlockWriter& out)
      : types_(types.reached()), out_(out), walk_(out) {}

  void write_from(const void* root) {
    if (root != nullptr) number_of(root, *types_.front());
    for (std::size_t number = 0; number < walk_.size(); ++number) write_record(number);
  }

 private:
  // Items that are Members go in batches, where they can, so that their objects are foreseen.
  class Items final : public ItemSink {  // NOLINT(*-virtual-class-destructor): it is final
   public:
    // NOLINTNEXTLINE(*-member-init): most collections use little of `batch_`
    Items(FieldWriter& writer, const Type& type, std::size_t depth)
        : writer_(writer),
          parts_(type.parts),
          depth_(depth),
          is_batched_(type.collection.lists_in_place && std::ranges::any_of(parts_, is_member)) {}

    void announce(std::size_t count) override {
      if (count != 0) writer_.out_.put_varint(count);
    }
    void take(const void* first, const void* second) override {
      const Item item{static_cast<const std::byte*>(first), static_cast<const std::byte*>(second)};
      if (!is_batched_) return write(item);
      batch_[count_++] = item;
      if (count_ == batch_.size()) flush();
    }
    void flush() {
      for (std::size_t part = 0; part < parts_.size() && count_ > 1; ++part) {
        if (!is_member(parts_[part])) continue;
        writer_.walk_.foresee(count_, [&](std::size_t i) { return batch_[i][part]; });
      }
      for (std::size_t i = 0; i < count_; ++i) write(batch_[i]);
      count_ = 0;
    }

   private:
    using Item = std::array<const std::byte*, 2>;

    static bool is_member(const Part& part) { return part.type->kind == FrozenKind::member; }

    void write(Item item) {
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        writer_.write(*parts_[part].type, item[part], depth_);
      }
      writer_.walk_.pause_within_value();
    }

    FieldWriter& writer_;
    const std::vector<Part>& parts_;
    const std::size_t depth_;
    const bool is_batched_;
    std::size_t count_ = 0;
    std::array<Item, GraphWalk::kBatch> batch_;  // on the stack, where a poll finds it
  };

  std::size_t number_of(const void* reference, const Type& declared) {
    return walk_.number_of(reference, declared, *declared.number);
  }

  void write_record(std::size_t number) {
    const Type& type = *types_[walk_.type_of(number)];
    const Object* object = walk_.begin_record(number);
    const std::size_t length = length_of(type, object);
    out_.put_varint(*type.number);
    if (type.element != nullptr) out_.put_varint(length);
    if (type.kind != FrozenKind::array) {
      const CheckedAccess access(type, object);
      write(type, reinterpret_cast<const std::byte*>(object), 0);
    }
    walk_.pause();
    walk_.for_each_piece(
        number, type, length, [&](const Object* owner, const std::byte* first, std::size_t count) {
          const CheckedAccess access(type, owner, {first, count * type.element->bytes});
          write_each(*type.element, first, count, 0);
        });
  }

  // Most values are numbers and Members, for which this makes no call of its own.
  [[gnu::always_inline]] void write(const Type& type, const std::byte* value, std::size_t depth) {
    if (is_number(type.kind)) {
      write_number(type, value);
    } else if (type.kind == FrozenKind::member) {
      write_reference(type, reinterpret_cast<const Slot*>(value)->load());
    } else {
      write_other(type, value, depth);
    }
  }

  [[gnu::always_inline]] void write_number(const Type& type, const std::byte* value) {
    const std::size_t skipped = address_of(value) % sizeof(std::uint64_t);
    if (skipped + type.bytes > sizeof(std::uint64_t)) [[unlikely]] {  // in a packed struct
      return copy_racing_bytes(out_.extend(type.bytes), value);
    }
    std::uint64_t number = arch::load_racing_word(value - skipped) >> (8 * skipped);
    // A bool that was never set must not make the file corrupt.
    if (type.kind == FrozenKind::boolean) number = (number & 0xff) != 0 ? 1 : 0;
    out_.put_number(number, type.bytes);
  }

  void write_reference(const Type& type, const void* reference) {
    out_.put_varint(reference != nullptr ? number_of(reference, *type.parts.front().type) + 1 : 0);
  }

  void write_other(const Type& type, const std::byte* value, std::size_t depth) {
    switch (type.kind) {
      case FrozenKind::text: return write_text(*reinterpret_cast<const std::string*>(value));
      case FrozenKind::weak: return write_reference(type, type.lock(value));
      case FrozenKind::tagged: return write_tagged(type, value);
      default: break;
    }
    if (++depth > kMaxDepth) [[unlikely]] {
      throw_too_deep(type);
    }
    if (type.parts.empty()) {
      out_.put_as<std::uint8_t>(0);
    } else if (type.kind == FrozenKind::collection) {
      write_items(type, value, depth);
    } else if (type.kind == FrozenKind::repeat) {
      write_each(*type.parts.front().type, value, type.size_in_table(), depth);
    } else if (type.kind == FrozenKind::bytes) {
      write_as_bytes(type, value, depth);
    } else {
      for (const Part& part : type.parts) write(*part.type, value + part.offset, depth);
    }
  }

  [[gnu::noinline]] void write_items(const Type& type, const std::byte* value, std::size_t depth) {
    Items items(*this, type, depth);
    type.collection.list(value, items);
    items.flush();
    out_.put_varint(0);
  }

  [[noreturn]] static void throw_too_deep(const Type& type) {
    throw FreezeError("tandem: a " + std::string(type.spelling) + " lies within more than " +
                      std::to_string(kMaxDepth) +
                      " structs and containers, and cannot be frozen; put some behind Members");
  }

  void write_each(const Type& type, const std::byte* first, std::size_t count, std::size_t depth) {
    if (is_number(type.kind) && type.kind != FrozenKind::boolean) {
      return copy_racing_bytes(out_.extend(count * type.bytes), first);
    }
    for (std::size_t i = 0; i < count; ++i, first += type.bytes) {
      if (type.kind == FrozenKind::member && i % GraphWalk::kBatch == 0) {
        walk_.foresee(std::min(count - i, GraphWalk::kBatch),
                      [&](std::size_t ahead) { return first + (ahead * type.bytes); });
      }
      write(type, first, depth);
    }
  }

  void write_text(const std::string& text) {
    out_.put_varint(text.size());
    for (std::span rest = std::as_bytes(std::span(text)); !rest.empty();) {
      const std::size_t count = elements_in_piece(1, rest.size());
      out_.put(rest.first(count));
      rest = rest.subspan(count);
      if (!rest.empty()) walk_.pause_within_value();
    }
  }

  void write_tagged(const Type& type, const std::byte* value) {
    const void* reference = reinterpret_cast<const Slot*>(value)->load();
    Word word(address_of(reference));
    if (word.has_object()) word = word.with_object(number_of(reference, *type.parts.front().type));
    out_.put_as<std::uint64_t>(word.bits());
  }

  void write_as_bytes(const Type& type, const std::byte* value, std::size_t depth) {
    require_described(type, *type.layout, value);
    for (const Part& part : type.parts) {
      if (part.type->kind == FrozenKind::raw) {
        const std::span<std::byte> copy = out_.extend(part.type->bytes);
        copy_racing_bytes(copy, value + part.offset);
        type.layout->clear_padding(copy, part.offset);
      } else {
        write(*part.type, value + part.offset, depth);
      }
    }
  }

  const std::vector<Type*>& types_;
  BlockWriter& out_;
  GraphWalk walk_;
};

}  // namespace

void write_field_records(BlockWriter& out, const TypeSet& types, const void* root) {
  FieldWriter(types, out).write_from(root);
}

}  // namespace tandem::detail::frozen
