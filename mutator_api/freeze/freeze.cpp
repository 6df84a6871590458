// freeze(): chooses the format, and writes its table and its records.

#include "tandem/freeze.h"

#include "mutator_api/freeze/field_records.h"
#include "mutator_api/freeze/object_parts.h"
#include "mutator_api/freeze/own_scope.h"
#include "mutator_api/freeze/records.h"
#include "mutator_api/freeze/type_table.h"

namespace tandem::detail {

void freeze_graph(std::ostream& out, const void* root, DescribeFreezable root_type) {
  require_own_scope("freeze()");
  const Root<Object> kept = object_of(root);
  const Unscoped blocking;
  frozen::TypeSet types(root_type);
  // The older format where it will do, so that a program that is rolled back can read the file.
  if (types.fits_format_1()) {
    const frozen::Schema schema = frozen::make_schema(types);
    frozen::BlockWriter blocks(out, 1);
    frozen::write_type_table(blocks, schema);
    in_long_scope_if_possible([&] { frozen::write_records(blocks, schema, kept.get()); });
    blocks.finish();
  } else {
    frozen::BlockWriter blocks(out, 2);
    frozen::write_field_table(blocks, types);
    in_long_scope_if_possible([&] { frozen::write_field_records(blocks, types, kept.get()); });
    blocks.finish();
  }
}

}  // namespace tandem::detail
