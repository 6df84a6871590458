// Makes the objects of a file of format 2, whose records have been checked.

#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>

#include "mutator_api/freeze/checked_access.h"
#include "mutator_api/freeze/field_records.h"
#include "mutator_api/freeze/object_list.h"
#include "mutator_api/freeze/written_elements.h"
#include "tandem/string.h"

namespace tandem::detail::frozen {
namespace {

// Within a value there are plain pointers, which only a LongScope keeps.
void safepoint_within_value() {
  if (may_poll()) safepoint();
}

void take_number(const FileType& from, const Type& to, std::byte* value, Cursor& in) {
  std::uint64_t bits = 0;
  switch (from.size) {
    case 1: bits = in.take<std::uint8_t>(); break;
    case 2: bits = in.take<std::uint16_t>(); break;
    case 4: bits = in.take<std::uint32_t>(); break;
    default: bits = in.take<std::uint64_t>();
  }
  if (from.kind == FrozenKind::boolean && bits > 1) throw_corrupt("a bool is neither 0 nor 1");
  if (from.kind == FrozenKind::signed_integer) {
    const std::size_t unused = 64 - (8 * from.size);
    bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
  } else if (from.kind == FrozenKind::floating && from.size != to.bytes) {
    bits = std::bit_cast<std::uint64_t>(
        static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits))));
  }
  std::memcpy(value, &bits, to.bytes);
}

// Asks each is_valid() that a value, or any that lies in it, has.
class Validator {
 public:
  explicit Validator(const TypeSet& types) {
    for (const Type* type : types.reached()) {
      has_rules_.push_back(holds(*type, [](const Type& held) { return held.is_valid != nullptr; }));
    }
  }

  [[nodiscard]] bool has_rules(const Type& type) const { return has_rules_[*type.number]; }

  void check(const Type& type, const std::byte* value) const {
    if (!has_rules(type)) return;
    if (type.kind == FrozenKind::collection) {
      Items items(*this, type);
      type.collection.list(value, items);
    } else if (type.kind == FrozenKind::repeat) {
      check_each(*type.parts.front().type, value, type.size_in_table());
    } else {
      for (const Part& part : type.parts) check(*part.type, value + part.offset);
    }
    if (type.is_valid != nullptr && !ask_is_valid(type, value)) {
      throw_corrupt("it has a value that is not a valid " + type.name);
    }
  }

  void check_each(const Type& type, const std::byte* first, std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) check(type, first + (i * type.bytes));
  }

 private:
  class Items final : public ItemSink {  // NOLINT(*-virtual-class-destructor): it is final
   public:
    Items(const Validator& validator, const Type& type) : validator_(validator), type_(type) {}

    void announce(std::size_t /*count*/) override {}
    void take(const void* first, const void* second) override {
      validator_.check(*type_.parts.front().type, static_cast<const std::byte*>(first));
      if (second != nullptr) {
        validator_.check(*type_.parts.back().type, static_cast<const std::byte*>(second));
      }
      safepoint_within_value();
    }

   private:
    const Validator& validator_;
    const Type& type_;
  };

  std::vector<bool> has_rules_;  // by the number of a type
};

// Every object is fit to be traced at each safepoint, and at each allocation.
class FieldBuilder {
 public:
  FieldBuilder(const KeptObjects& kept, const TypeSet& types)
      : kept_(kept), validator_(types), is_checked_(types.root().is_checked) {}

  Object* build() {
    for_each_object([&](std::size_t place) { allocate(kept_[place]); });
    for_each_object([&](std::size_t place) { fill_object(place, kLinks); });
    for_each_object([&](std::size_t place) { fill_object(place, kOrdered); });
    for_each_object([&](std::size_t place) { validate(place); });
    return objects_.size() != 0 ? objects_[0] : nullptr;
  }

 private:
  using Record = KeptObjects::Record;

  class Items final : public ItemSource {  // NOLINT(*-virtual-class-destructor): it is final
   public:
    Items(FieldBuilder& builder, const Plan& plan, Cursor& in)
        : builder_(builder), plan_(plan), in_(in) {}

    bool next() override {
      safepoint_within_value();
      return runs_.next(in_);
    }
    void fill(std::size_t part, void* value) override {
      builder_.fill(*plan_.steps[part].plan, static_cast<std::byte*>(value), in_, kEveryPass);
    }

   private:
    FieldBuilder& builder_;
    const Plan& plan_;
    Cursor& in_;
    ItemRuns runs_;
  };

  template <class Function>
  void for_each_object(Function function) const {
    for (std::size_t place = 0; place < kept_.size(); ++place, safepoint()) function(place);
  }

  template <class Function>
  static void for_each_piece(const Record& record, Function function) {
    for (std::size_t done = 0; done < record.length; safepoint()) {
      const std::size_t count =
          elements_in_piece(record.plan.element->to.bytes, record.length - done);
      function(done, count);
      done += count;
    }
  }

  void allocate(Record record) {
    const Type& type = record.plan.to;
    void* object = nullptr;
    if (type.is_string) {
      std::string text(record.length, '\0');
      record.content.take(std::as_writable_bytes(std::span(text)));
      object = make_string(text);
    } else {
      object = type.allocate(record.length);
      if ((record.plan.passes & kPlain) != 0) {
        fill(record.plan, static_cast<std::byte*>(object), record.content, kPlain);
      }
    }
    objects_.append(static_cast<Object*>(object));
  }

  void fill_object(std::size_t place, Pass pass) {
    Record record = kept_[place];
    const Plan& plan = record.plan;
    // No `visit` can depend on elements, which start as zeroes, so theirs is one pass the less.
    const bool has_elements = record.length != 0 && !plan.to.is_string &&
                              (pass == kLinks || (plan.element->passes & pass) != 0);
    if (plan.from.kind != FrozenKind::array && (has_elements || (plan.passes & pass) != 0)) {
      const CheckedAccess access(plan.to, objects_[place]);
      fill(plan, reinterpret_cast<std::byte*>(objects_[place]), record.content, pass);
    }
    if (!has_elements) return;
    const Plan& element = *plan.element;
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      const WrittenElements piece(objects_[place], first, count);
      const CheckedAccess access(plan.to, objects_[place],
                                 {piece.data(), count * element.to.bytes});
      if (pass == kLinks && element.has_defaults) {
        for (std::size_t i = 0; i < count; ++i) {
          reset_unlisted(element.to, piece.data() + (i * element.to.bytes), {});
        }
      }
      fill_each(element, piece.data(), count, record.content,
                pass == kLinks ? kPlain | kLinks : pass);
    });
  }

  // Reads one value, and fills what belongs to `passes`.
  void fill(const Plan& plan, std::byte* value, Cursor& in, unsigned passes) {
    const FrozenKind kind = plan.from.kind;
    if ((plan.passes & passes) == 0) {
      skip_value(plan.from, in);
    } else if (is_number(kind)) {
      take_number(plan.from, plan.to, value, in);
    } else if (is_reference(kind)) {
      fill_reference(plan.to, value, take_reference(kind, in));
    } else if (kind == FrozenKind::text) {
      auto& text = *reinterpret_cast<std::string*>(value);
      text.resize(in.take_varint());
      in.take(std::as_writable_bytes(std::span(text)));
    } else if (kind == FrozenKind::collection) {
      refill(plan, value, in);
    } else if (kind == FrozenKind::repeat) {
      fill_each(*plan.steps.front().plan, value, plan.from.size, in, passes);
    } else {
      fill_parts(plan, value, in, passes);
    }
  }

  void fill_each(const Plan& plan, std::byte* first, std::size_t count, Cursor& in,
                 unsigned passes) {
    const FileType& from = plan.from;
    if ((plan.passes & passes) != 0 && is_number(from.kind) && from.kind != FrozenKind::boolean &&
        from.size == plan.to.bytes) {
      return in.take({first, count * from.size});
    }
    for (std::size_t i = 0; i < count; ++i) fill(plan, first + (i * plan.to.bytes), in, passes);
  }

  void fill_parts(const Plan& plan, std::byte* value, Cursor& in, unsigned passes) {
    for (const Plan::Step& step : plan.steps) {
      if (step.plan == nullptr || (step.plan->passes & passes) == 0) {
        skip_value(*step.from, in);
      } else if (step.from->kind != FrozenKind::raw) {
        fill(*step.plan, value + step.offset, in, passes);
      } else if (plan.listed.empty()) {
        in.take({value + step.offset, step.from->size});
      } else {
        for (std::size_t at = step.offset; at < step.offset + step.from->size; ++at) {
          const std::byte byte{in.take<std::uint8_t>()};
          if (plan.listed[at]) value[at] = byte;
        }
      }
    }
    if (plan.from.kind == FrozenKind::bytes && (passes & kPlain) != 0)
      renew_all_locks(plan.to, value);
  }

  void fill_reference(const Type& type, std::byte* value, Word word) const {
    Object* object = word.has_object() ? objects_[kept_.place_of(word.number())] : nullptr;
    if (is_checked_) checked::obtained(object);
    if (type.kind == FrozenKind::weak) return type.assign(value, object);
    const std::uintptr_t bits = object != nullptr ? address_of(object) | word.marks() : word.bits();
    reinterpret_cast<Slot*>(value)->store(pointer_at<void>(bits));
  }

  void refill(const Plan& plan, std::byte* value, Cursor& in) {
    Items items(*this, plan, in);
    const auto refuse = [&](const char* reason) {
      throw_corrupt("a " + std::string(plan.to.spelling) + " cannot take its items: " + reason);
    };
    try {
      if (!plan.to.collection.refill(value, items)) refuse("one is null, or comes twice");
    } catch (const std::logic_error& error) {
      refuse(error.what());
    }
  }

  void validate(std::size_t place) const {
    const Record record = kept_[place];
    const Type& type = record.plan.to;
    if (validator_.has_rules(type)) {
      const CheckedAccess access(type, objects_[place]);
      validator_.check(type, reinterpret_cast<const std::byte*>(objects_[place]));
    }
    if (type.element == nullptr || !validator_.has_rules(*type.element)) return;
    for_each_piece(record, [&](std::size_t first, std::size_t count) {
      const std::byte* values = elements_to_read(objects_[place]) + (first * type.element->bytes);
      const CheckedAccess access(type, objects_[place], {values, count * type.element->bytes});
      validator_.check_each(*type.element, values, count);
    });
  }

  const KeptObjects& kept_;
  const Validator validator_;
  const bool is_checked_;
  ObjectList objects_;
};

}  // namespace

Object* build_objects(const KeptObjects& kept, const TypeSet& types) {
  return FieldBuilder(kept, types).build();
}

}  // namespace tandem::detail::frozen
