#include "collector/operations/census.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "collector/operations/heap_walk.h"
#include "collector/runtime/runtime.h"

namespace tandem::detail {
namespace {

// As the marker counts Stats::live_bytes.
std::size_t bytes_held_by(const RegionTable& table, const Object* object) {
  const Header header = header_of(object).peek();
  const std::size_t cell_bytes = table.region_of(object).cells.bytes;
  if (!header.is_large_array()) return cell_bytes != 0 ? cell_bytes : header.cell_bytes();
  return cell_bytes + reinterpret_cast<const LargeArray*>(object)->body_bytes();
}

}  // namespace

Census take_census() {
  // Each library that uses a type has a TypeInfo of its own for it.
  std::map<std::string, TypeCount> by_name;
  Runtime::run_between_cycles("census()", [&](Runtime& runtime) {
    std::unordered_map<const TypeInfo*, TypeCount*> by_type;
    walk_heap(runtime.parts, [&](const Reached& reached) {
      const TypeInfo& type = header_of(reached.object).peek().type();
      TypeCount*& count = by_type[&type];
      if (count == nullptr) count = &by_name[display_name(type)];
      ++count->objects;
      count->bytes += bytes_held_by(runtime.parts.pool.table(), reached.object);
      return true;
    });
  });

  Census census;
  for (const auto& [name, count] : by_name) census.push_back({name, count.objects, count.bytes});
  std::ranges::sort(census, [](const TypeCount& a, const TypeCount& b) {
    return a.bytes != b.bytes ? a.bytes > b.bytes : a.type < b.type;
  });
  return census;
}

}  // namespace tandem::detail
