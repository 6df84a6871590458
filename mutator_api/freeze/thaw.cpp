// thaw(): reads a whole file, checks it by the rules of its format, and only then makes objects.

#include <exception>
#include <new>
#include <optional>
#include <stdexcept>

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

// Waiting in an allocation does not always help: a stale word on the stack may claim the state that
// this one replaces, and a fiber cannot wait at all. So what has failed is made once more, after a
// collection that this thread has no part in.
template <class Build>
Root<Object> build_when_there_is_room(Build build) {
  Root<Object> root;
  std::exception_ptr failure;
  in_long_scope_if_possible([&] {
    try {
      root = build();
    } catch (const std::bad_alloc&) {
      if (this_thread.hindrance == Hindrance::other_thread) throw;  // a collection would hang
      failure = std::current_exception();
    }
  });
  if (!failure) return root;
  try {
    Runtime::current().collect();
  } catch (const std::logic_error&) {  // this thread may not wait for the collector
    std::rethrow_exception(failure);
  }
  in_long_scope_if_possible([&] { root = build(); });
  return root;
}

Root<Object> read_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits) {
  TypeSet types(root_type);
  std::optional<Schema> schema;
  if (types.fits_format_1()) schema = make_schema(types);  // a wrong type is told before a bad file
  report_hidden_locks(types);

  const Content content = read_blocks(in, limits.max_bytes);
  Cursor cursor(content.blocks);
  if (content.version == 1) {
    if (!schema) schema = make_schema(types);
    match_type_table(cursor, *schema);
    check_records(cursor, *schema, limits.max_objects);
    return build_when_there_is_room([&] { return build_graph(*schema, cursor); });
  }
  const FileTypes file = read_field_table(cursor);
  const Plans plans = match_types(file, types);
  const KeptObjects kept(cursor, file, plans, limits);
  return build_when_there_is_room([&] { return build_objects(kept, types); });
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
