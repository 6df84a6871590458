#include "mutator_api/freeze/value_layout.h"

#include <algorithm>
#include <cstring>

namespace tandem::detail::frozen {
namespace {

// Calls `function(offset, kind, target)` for each reference that `visit` names.
template <class Function>
void for_each_named_slot(decltype(FreezableBytes::visit) visit, const std::byte* value,
                         Function function) {
  struct Sink final : TypedSlotSink {
    Sink(const std::byte* its_start, Function& its_function)
        : start(its_start), take(its_function) {}

    void add(const void* slot, SlotKind kind, std::string_view target) override {
      take(address_of(slot) - address_of(start), kind, target);
    }

    const std::byte* start;
    Function& take;
  } sink(value, function);
  Visitor visitor(sink);
  if (visit != nullptr) visit(value, visitor);
}

ReferenceKind kind_of_reference(SlotKind kind, std::string_view target) {
  if (spells_detail(target, "WeakCell")) return ReferenceKind::weak;
  if (kind == SlotKind::container) return ReferenceKind::container;
  return kind == SlotKind::tagged ? ReferenceKind::tagged : ReferenceKind::member;
}

}  // namespace

std::byte* ValueBuffer::zeroed(std::size_t bytes, std::size_t alignment) {
  memory_.assign(bytes + alignment, std::byte{0});
  return pointer_at<std::byte>(align_up(address_of(memory_.data()), alignment));
}

ValueLayout::ValueLayout(const FreezableBytes& value, std::size_t value_bytes,
                         std::size_t alignment)
    : bytes(value_bytes), visit_(value.visit) {
  ValueBuffer buffer;
  for_each_named_slot(visit_, buffer.zeroed(bytes, alignment),
                      [this](std::size_t offset, SlotKind kind, std::string_view target) {
                        as_visited_.push_back({offset, kind, target});
                        references.push_back({offset, kind_of_reference(kind, target), target});
                      });
  std::ranges::sort(references, {}, &ReferenceField::offset);
  references.erase(std::unique(references.begin(), references.end()), references.end());

  constexpr std::byte kAllBits{0xff};
  data_bits_.assign(value.bytes, kAllBits);
  if (value.clear_padding != nullptr) value.clear_padding(data_bits_.data());
  data_bits_.resize(bytes);
  if (std::ranges::count(data_bits_, kAllBits) == std::ssize(data_bits_)) data_bits_.clear();
}

bool ValueLayout::describes(const std::byte* value) const {
  // A `visit` that loops up to a count from a file must be stopped, and not waited for.
  struct TooMany {};
  auto expected = as_visited_.begin();
  bool are_same = true;
  const auto compare = [&](std::size_t offset, SlotKind kind, std::string_view target) {
    if (expected == as_visited_.end()) throw TooMany();
    // One type is nearly always spelled at one address.
    are_same &= offset == expected->offset && kind == expected->kind &&
                (target.data() == expected->target.data() || target == expected->target);
    ++expected;
  };
  try {
    for_each_named_slot(visit_, value, compare);
  } catch (const TooMany&) {
    return false;
  }
  return are_same && expected == as_visited_.end();
}

void ValueLayout::clear_padding(std::span<std::byte> copy, std::size_t offset) const {
  if (data_bits_.empty()) return;
  const std::byte* bits = data_bits_.data() + offset;
  std::size_t at = 0;
  for (std::uint64_t word = 0, mask = 0; at + sizeof(word) <= copy.size(); at += sizeof(word)) {
    std::memcpy(&word, &copy[at], sizeof(word));
    std::memcpy(&mask, bits + at, sizeof(mask));
    word &= mask;
    std::memcpy(&copy[at], &word, sizeof(word));
  }
  for (; at < copy.size(); ++at) copy[at] &= bits[at];
}

}  // namespace tandem::detail::frozen
