#pragma once

// The records of format 1.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mutator_api/freeze/blocks.h"
#include "mutator_api/freeze/schema.h"

namespace tandem::detail::frozen {

// What a record starts with. Its fixed part and its elements follow.
struct RecordHead {
  std::uint32_t type;
  std::size_t length;
};

RecordHead take_record_head(Cursor& in, const Schema& schema);

// In the thread's only Scope, which it renews and leaves.
void write_records(BlockWriter& out, const Schema& schema, const void* root);

// Throws a ThawError unless the records are whole, and each reference in them is to an object of
// its declared type. It needs no Scope.
void check_records(Cursor in, const Schema& schema, std::size_t max_objects);

// In the thread's only Scope, which it renews. Makes the objects of records that have been checked,
// and returns the first.
Object* build_graph(const Schema& schema, Cursor records);

}  // namespace tandem::detail::frozen
