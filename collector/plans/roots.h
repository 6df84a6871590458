#pragma once

// The roots that every trace has.

#include <cstdint>

#include "collector/mutators/claims.h"
#include "collector/mutators/handle_pool.h"
#include "collector/spaces/ambiguous_word.h"
#include "collector/spaces/space.h"
#include "collector/trace/marker.h"

namespace tandem::detail {

inline void shade_around(const RegionTable& table, Marker& marker, std::uintptr_t word) {
  for_each_reading_of(word, [&](std::uintptr_t address) {
    if (Object* object = Space::object_around(table, address)) marker.shade(object);
  });
}

// The marker does not scan an unbuilt object. Call this before anything is scanned, or its
// constructor could return between the two, and the trace would miss its Members.
inline void shade_unbuilt_words(const RegionTable& table, Marker& marker) {
  for_each_unbuilt_word(table, [&](std::uintptr_t word) { shade_around(table, marker, word); });
}

inline void shade_handles(Marker& marker) {
  for (const HandleKind kind : {HandleKind::root, HandleKind::pin}) {
    handle_pool(kind).for_each([&](const Slot& handle) { marker.shade_root(handle); });
  }
}

inline void shade_claims(const RegionTable& table, Marker& marker) {
  for_each_claim([&](std::uintptr_t word) { shade_around(table, marker, word); });
}

}  // namespace tandem::detail
