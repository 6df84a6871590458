#include "mutator_api/freeze/own_scope.h"
#include "mutator_api/freeze/records.h"
#include "mutator_api/freeze/type_table.h"
#include "tandem/freeze.h"

namespace tandem::detail {
namespace frozen {
namespace {

Root<Object> read_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits) {
  const Schema schema = make_schema(root_type);
  const Blocks blocks = read_blocks(in, limits.max_bytes);
  Cursor content(blocks);
  match_type_table(content, schema);
  check_records(content, schema, limits.max_objects);
  const Scope scope;
  return build_graph(schema, content);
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
