// Copies values of a type that is known only by its `visit`.

#include <algorithm>
#include <cstring>
#include <vector>

#include "mutator_api/freeze/types.h"

namespace tandem::detail {
namespace {

// All but the bytes that are `kept`, which may be empty.
void copy_all_but(void* to, const void* from, const FreezableBytes& value,
                  const frozen::ListedBytes& kept) {
  struct Slots final : SlotSink {
    void consume(std::span<const Slot* const> slots) override {
      named.insert(named.end(), slots.begin(), slots.end());
    }
    std::vector<const Slot*> named;
  } sink;
  Visitor visitor(sink);
  if (value.visit != nullptr) value.visit(from, visitor);
  sink.flush();
  std::ranges::sort(sink.named);

  auto* const target = static_cast<std::byte*>(to);
  const auto* const source = static_cast<const std::byte*>(from);
  std::size_t at = 0;
  const auto copy_plain_bytes_to = [&](std::size_t end) {
    if (end <= at) return;
    if (kept.empty()) {
      std::memcpy(target + at, source + at, end - at);
      return;
    }
    for (; at < end; ++at) {
      if (!kept[at]) target[at] = source[at];
    }
  };
  for (const Slot* slot : sink.named) {
    const std::size_t offset = address_of(slot) - address_of(from);
    copy_plain_bytes_to(offset);
    if (kept.empty() || !kept[offset])
      reinterpret_cast<Slot*>(target + offset)->store(slot->load());
    at = offset + sizeof(Slot);
  }
  copy_plain_bytes_to(value.bytes);
}

}  // namespace

void copy_shallowly(void* to, const void* from, const FreezableBytes& value) {
  copy_all_but(to, from, value, {});
}

void frozen::reset_unlisted(const Type& type, std::byte* value, const ListedBytes& listed) {
  copy_all_but(value, type.allocate(0), type.as_bytes, listed);
}

}  // namespace tandem::detail
