#pragma once

#include <cstddef>
#include <string>

#include "collector/heap/region_table.h"

namespace tandem::detail {

struct HeapVerdict {
  std::size_t objects = 0;  // that were found sound
  std::string fault;        // the first one; empty if there is none
};

// A second, slow trace that checks the first: all that the Roots and Pins lead to must be marked,
// at its current address, in memory that is in use. It shares no code or state with the marker,
// and it changes nothing.
//
// Call it while the collector stands at Point::trace_over. Mutators may run, but it visits new
// objects too, so a constructor that publishes `this` must have built its Members by then.
HeapVerdict verify_heap(const RegionTable& table);

}  // namespace tandem::detail
