#include "mutator_api/freeze/object_index.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace tandem::detail {

std::size_t ObjectIndex::number_of(Object* object) {
  make_room(1);
  const auto hash = static_cast<std::uint32_t>(identity_hash_of(object));
  const std::size_t mask = entries_.size() - 1;
  std::size_t at = hash & mask;
  for (; entries_[at].count != 0; at = (at + 1) & mask) {
    const Entry entry = entries_[at];
    if (entry.hash == hash && objects_[entry.count - 1] == object) return entry.count - 1;
  }
  if (objects_.size() == kMaxObjects) {
    throw std::length_error("tandem: a traversal met more than 2^31 objects; split the graph");
  }
  objects_.append(object);
  entries_[at] = {.hash = hash, .count = static_cast<std::uint32_t>(objects_.size())};
  return objects_.size() - 1;
}

void ObjectIndex::make_room(std::size_t more) {
  const std::size_t needed = ((objects_.size() + more) * 4 / 3) + 1;
  if (needed <= entries_.size()) return;
  std::vector<Entry> larger(std::bit_ceil(std::max<std::size_t>(needed, 64)));
  const std::size_t mask = larger.size() - 1;
  for (const Entry entry : entries_) {
    if (entry.count == 0) continue;
    std::size_t at = entry.hash & mask;
    while (larger[at].count != 0) at = (at + 1) & mask;
    larger[at] = entry;
  }
  entries_.swap(larger);
}

}  // namespace tandem::detail
