#pragma once

#include <cstddef>
#include <cstring>

#include "collector/heap/region_table.h"

namespace tandem::detail {

// An object's hash comes from the address at which it was first asked for. The move away from that
// address stores it after the payload, so objects that are never hashed pay nothing.

// The region's birth tells apart the objects that use one address in turn.
inline std::size_t address_hash(const RegionTable& table, const Object* object) {
  return scramble(address_of(object) + scramble(table.region_of(object).birth_cycle));
}

inline std::size_t& stored_hash(Object* object, Header header) {
  return *pointer_at<std::size_t>(address_of(object) + header.payload_bytes());
}

// For a thread that holds `object`.
inline std::size_t identity_hash(const RegionTable& table, Object* object) {
  const Header header = header_of(object).peek();
  if (header.has(Header::kHashStored)) return stored_hash(object, header);
  if (!header.has(Header::kHashed)) header_of(object).set(Header::kHashed);
  return address_hash(table, object);
}

}  // namespace tandem::detail
