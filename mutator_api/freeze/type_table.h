#pragma once

// The type table of format 1.

#include "mutator_api/freeze/blocks.h"
#include "mutator_api/freeze/schema.h"

namespace tandem::detail::frozen {

void write_type_table(BlockWriter& out, const Schema& schema);

// Reads a file's table, and throws a ThawError that names its first difference from `schema`.
void match_type_table(Cursor& in, const Schema& schema);

}  // namespace tandem::detail::frozen
