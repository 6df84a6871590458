#include <algorithm>
#include <cstring>
#include <vector>

#include "tandem/detail/frozen_containers.h"

namespace tandem::detail {

void copy_shallowly(void* to, const void* from, const FreezablePart& part) {
  struct Slots final : SlotSink {
    void consume(std::span<const Slot* const> slots) override {
      named.insert(named.end(), slots.begin(), slots.end());
    }
    std::vector<const Slot*> named;
  } sink;
  Visitor visitor(sink);
  if (part.visit != nullptr) part.visit(from, visitor);
  sink.flush();
  std::ranges::sort(sink.named);

  std::size_t at = 0;
  const auto copy_plain_bytes_to = [&](std::size_t end) {
    if (end <= at) return;
    std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at,
                end - at);
  };
  for (const Slot* slot : sink.named) {
    const std::size_t offset = address_of(slot) - address_of(from);
    copy_plain_bytes_to(offset);
    pointer_at<Slot>(address_of(to) + offset)->store(slot->load());
    at = offset + sizeof(Slot);
  }
  copy_plain_bytes_to(part.bytes);
}

}  // namespace tandem::detail
