// Checks the records of format 2, and finds those that the program will keep, before anything is
// made in the heap.

#include <string>

#include "mutator_api/freeze/field_records.h"
#include "mutator_api/freeze/object_index.h"

namespace tandem::detail::frozen {
namespace {

// Each value takes at least a byte, so a count that lies soon meets the end of the content.
void skip_values(const FileType& type, std::size_t count, Cursor& in, std::size_t depth) {
  if (is_number(type.kind)) return in.skip(count, type.size);
  for (; count != 0; --count) skip_value(type, in, depth);
}

}  // namespace

void skip_value(const FileType& type, Cursor& in, std::size_t depth) {
  if (is_number(type.kind) || type.kind == FrozenKind::raw) return in.skip(type.size);
  if (type.kind == FrozenKind::text) return in.skip(in.take_varint());
  if (is_reference(type.kind)) return static_cast<void>(take_reference(type.kind, in));

  if (++depth > kMaxDepth) throw_corrupt("its values lie too deeply within each other");
  if (type.parts.empty()) return in.skip(1);
  if (type.kind == FrozenKind::repeat)
    return skip_values(*type.parts[0].type, type.size, in, depth);
  const auto skip_parts = [&] {
    for (const FileType::Part& part : type.parts) skip_value(*part.type, in, depth);
  };
  if (type.kind != FrozenKind::collection) return skip_parts();
  while (std::size_t count = in.take_varint()) {
    if (type.parts.size() == 1) {
      skip_values(*type.parts[0].type, count, in, depth);
    } else {
      for (; count != 0; --count) skip_parts();
    }
  }
}

Word take_reference(FrozenKind kind, Cursor& in) {
  if (kind == FrozenKind::tagged) return Word(in.take<std::uint64_t>());
  const std::uint64_t link = in.take_varint();
  if (link > ObjectIndex::kMaxObjects) throw_corrupt("it refers to an object that is not there");
  return link == 0 ? Word(0) : Word(0).with_object(link - 1);
}

KeptObjects::KeptObjects(Cursor records, const FileTypes& file, const Plans& plans,
                         const ThawLimits& limits)
    : records_(records), file_(file), plans_(plans), item_bytes_left_(limits.max_item_bytes) {
  find_records(std::min(limits.max_objects, ObjectIndex::kMaxObjects));
  places_.resize(starts_.size());
  if (!starts_.empty()) keep(0, plans_.front());
  for (std::size_t place = 0; place < size(); ++place) {
    Record record = (*this)[place];
    if (record.length > record.plan.to.max_elements) {
      throw_corrupt("a " + record.plan.to.name + " has more trailing elements than fit");
    }
    if (record.plan.from.kind != FrozenKind::array) follow(record.plan, record.content);
    if (record.length == 0 || is_number(record.plan.element->from.kind)) continue;
    for (; record.length != 0; --record.length) follow(*record.plan.element, record.content);
  }
}

KeptObjects::Record KeptObjects::operator[](std::size_t place) const {
  const Plan& plan = plans_[kept_[place].plan];
  Cursor in = records_.at(starts_[kept_[place].number]);
  in.take_varint();
  const std::size_t length = plan.element != nullptr ? in.take_varint() : 0;
  return {plan, length, in};
}

void KeptObjects::find_records(std::size_t max_objects) {
  for (Cursor in = records_; in.bytes_left() != 0;) {
    require_within_limit(starts_.size() + 1, max_objects);
    starts_.push_back(in.position());
    const std::size_t number = in.take_varint();
    if (number >= file_.size()) throw_corrupt("an object has a type that is not in its table");
    const FileType& type = file_[number];
    const std::size_t length = type.element != nullptr ? in.take_varint() : 0;
    if (type.kind != FrozenKind::array) skip_value(type, in);
    if (type.element != nullptr) skip_values(*type.element, length, in, 0);
  }
}

void KeptObjects::keep(std::size_t number, const Plan& plan) {
  if (number >= starts_.size()) throw_corrupt("it refers to an object that is not there");
  if (places_[number] != 0 && kept_[place_of(number)].plan == plan.number) return;
  if (&file_[records_.at(starts_[number]).take_varint()] != &plan.from) {
    throw_corrupt("it refers to object " + std::to_string(number) + " as the wrong type");
  }
  if (places_[number] != 0) {
    throw_mismatched("one object is now both a " + std::string(plan.to.spelling) + " and a " +
                     std::string(plans_[kept_[place_of(number)].plan].to.spelling));
  }
  kept_.push_back({static_cast<std::uint32_t>(number), plan.number});
  places_[number] = static_cast<std::uint32_t>(kept_.size());
}

// find_records() has bounded the depth.
void KeptObjects::follow(const Plan& plan, Cursor& in) {
  const FrozenKind kind = plan.from.kind;
  if (plan.steps.empty()) {
    skip_value(plan.from, in);
  } else if (is_reference(kind)) {
    const Word word = take_reference(kind, in);
    if (word.has_object()) keep(word.number(), *plan.steps.front().plan);
  } else if (kind == FrozenKind::collection) {
    for (ItemRuns items; items.next(in);) {
      count_item(plan.to);
      follow_steps(plan, in);
    }
  } else if (kind == FrozenKind::repeat) {
    for (std::size_t i = 0; i < plan.from.size; ++i) follow_steps(plan, in);
  } else {
    if (kind == FrozenKind::bytes) check_visit(plan, in);
    follow_steps(plan, in);
  }
}

void KeptObjects::count_item(const Type& collection) {
  for (const Part& part : collection.parts) {
    if (part.type->bytes > item_bytes_left_) {
      throw ThawError(ThawError::Cause::too_large,
                      "tandem: the items of the frozen graph's containers take too much memory; "
                      "raise ThawLimits::max_item_bytes if you trust it");
    }
    item_bytes_left_ -= part.type->bytes;
  }
}

void KeptObjects::follow_steps(const Plan& plan, Cursor& in) {
  for (const Plan::Step& step : plan.steps) {
    if (step.plan != nullptr) {
      follow(*step.plan, in);
    } else {
      skip_value(*step.from, in);
    }
  }
}

// The collector will run the `visit` of these bytes.
void KeptObjects::check_visit(const Plan& plan, Cursor in) {
  const Type& type = plan.to;
  if (!type.layout->has_visit()) return;
  std::byte* value = buffer_.zeroed(type.bytes, type.info->alignment);
  for (const Plan::Step& step : plan.steps) {
    if (step.from->kind == FrozenKind::raw) {
      in.take({value + step.offset, step.from->size});
    } else {
      skip_value(*step.from, in);
    }
  }
  if (type.layout->describes(value)) return;
  throw_corrupt("a " + type.name + " has fields for which its visit() names other Members");
}

}  // namespace tandem::detail::frozen
