// thaw(): reads a whole file, checks it by the rules of its format, and only then makes objects.

#include <optional>

#include "collector/runtime/runtime.h"
#include "mutator_api/freeze/field_records.h"
#include "mutator_api/freeze/own_scope.h"
#include "mutator_api/freeze/records.h"
#include "mutator_api/freeze/type_table.h"
#include "tandem/freeze.h"

namespace tandem::detail {
namespace frozen {
namespace {

void report_hidden_locks(const TypeSet& types) {
  for (const Type* type : types.reached()) {
    if (!type->holds_lock || type->renew_locks != nullptr) continue;
    Runtime::current().parts.reporter(
        std::string(type->spelling) +
        " holds a mutex, which is thawed as it was frozen, perhaps locked; list its other "
        "fields in kFields");
  }
}

Root<Object> read_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits) {
  TypeSet types(root_type);
  std::optional<Schema> schema;
  if (types.fits_format_1()) schema = make_schema(types);  // a wrong type is told before a bad file
  report_hidden_locks(types);

  const Content content = read_blocks(in, limits.max_bytes);
  Cursor cursor(content.blocks);
  Root<Object> root;
  if (content.version == 1) {
    if (!schema) schema = make_schema(types);
    match_type_table(cursor, *schema);
    check_records(cursor, *schema, limits.max_objects);
    in_long_scope_if_possible([&] { root = build_graph(*schema, cursor); });
  } else {
    const FileTypes file = read_field_table(cursor);
    const Plans plans = match_types(file, types);
    const KeptObjects kept(cursor, file, plans, limits.max_objects);
    in_long_scope_if_possible([&] { root = build_objects(kept, types); });
  }
  return root;
}

}  // namespace
}  // namespace frozen

void* thaw_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits) {
  require_own_scope("thaw()");
  Root<Object> root;
  {
    const Unscoped blocking;
    root = frozen::read_graph(in, root_type, limits);
  }
  return root.get();
}

}  // namespace tandem::detail
