#include "mutator_api/freeze/object_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

#include "collector/heap/identity_hash.h"
#include "collector/runtime/runtime.h"

namespace tandem::detail {
namespace {

// An identity hash is a scrambled sum of an address and a salt. This gives the sum back.
constexpr std::uint64_t unscramble(std::uint64_t word) {
  constexpr std::uint64_t kInverse = 0xf1de83e19937733d;
  for (int round = 0; round < 2; ++round) word = (word ^ (word >> 32)) * kInverse;
  return word ^ (word >> 32);
}
static_assert(unscramble(scramble(0x0123456789abcdef)) == 0x0123456789abcdef);

}  // namespace

// It spreads runs of 16 KiB over the buckets, and keeps the order within each.
inline std::uint32_t ObjectIndex::hash_of(Object* object) const {
  constexpr std::uint64_t kRunBytes = 16 << 10;
  const std::uint64_t place =
      are_still_
          ? address_of(object)
          : unscramble(identity_hash(Runtime::current().parts.pool.table(), stored_word(object)));
  return static_cast<std::uint32_t>(scramble(place / kRunBytes) +
                                    (place % kRunBytes / kGranuleBytes));
}

void ObjectIndex::prefetch(std::span<Object* const> objects) {
  make_room(objects.size());
  for (Object* object : objects) __builtin_prefetch(&header_of(object));
  std::array<const std::uint32_t*, kBatch> buckets;  // NOLINT(*-member-init): set before it is read
  for (std::size_t i = 0; i < objects.size(); ++i) buckets[i] = &bucket_of(hash_of(objects[i]));
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (*buckets[i] != 0) __builtin_prefetch(&entries_[*buckets[i] - 1]);
  }
}

std::size_t ObjectIndex::number_of(Object* object) {
  if (entries_.size() == buckets_.size()) make_room(1);
  const std::uint32_t hash = hash_of(object);
  std::uint32_t& bucket = bucket_of(hash);
  for (std::uint32_t link = bucket; link != 0; link = entries_[link - 1].next) {
    if (entries_[link - 1].hash == hash && (*this)[link - 1] == object) return link - 1;
  }
  if (size() == kMaxObjects) {
    throw std::length_error("tandem: a traversal met more than 2^31 objects; split the graph");
  }
  if (are_still_) {
    still_.push_back(object);
  } else {
    moving_.append(object);
  }
  entries_.push_back({hash, bucket});  // it has the capacity, so it cannot throw
  bucket = static_cast<std::uint32_t>(size());
  return size() - 1;
}

void ObjectIndex::make_room(std::size_t more) {
  if (size() + more <= buckets_.size()) return;
  const std::size_t count = std::bit_ceil(std::max<std::size_t>(size() + more, 64));
  entries_.reserve(count);
  buckets_ = std::vector<std::uint32_t>(count);
  std::uint32_t link = 0;
  for (Entry& entry : entries_) entry.next = std::exchange(bucket_of(entry.hash), ++link);
}

}  // namespace tandem::detail
