#pragma once

// The identity hash. An object's hash comes from the address at which it was first asked for. The
// move away from that address stores it after the payload, so objects that are never hashed pay
// nothing.

#include <cstddef>
#include <cstring>

#include "collector/heap/region_table.h"

namespace tandem::detail {

// An earlier object at this address may have moved away and kept its hash. So that the two differ,
// the hash also depends on when the region left the pool, and on a salt for each line. A sweep
// changes that, once the line is empty, before it hands out a line that has lost a hash.
inline std::size_t salted_hash(const Object* object, const Region& region, std::uint64_t salt) {
  return scramble(address_of(object) + (((salt << 32) + region.birth_cycle) * kGoldenRatio));
}
inline std::size_t address_hash(const RegionTable& table, const Object* object) {
  const Region& region = table.region_of(object);
  return salted_hash(object, region, table.bits(region).hash_salts[line_of(address_of(object))]);
}

inline std::size_t& stored_hash(Object* object, Header header) {
  return *pointer_at<std::size_t>(address_of(object) + header.payload_bytes());
}

// For a thread that holds the object that `word` refers to.
inline std::size_t identity_hash(const RegionTable& table, StoredWord word) {
  Object* object = table.object_at(word);
  // An object in a cell never moves, which spares two cache misses: its header, and its salt.
  if (const Region& region = table.map().region_of(word); region.cells.bytes != 0) {
    return salted_hash(object, region, 0);
  }
  const Header header = header_of(object).peek();
  if (header.has(Header::kHashStored)) return stored_hash(object, header);
  if (!header.has(Header::kHashed)) header_of(object).set(Header::kHashed);
  return address_hash(table, object);
}

}  // namespace tandem::detail
