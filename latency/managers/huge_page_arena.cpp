#include "latency/managers/huge_page_arena.h"

#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <system_error>

namespace tandem::latency {
namespace {

const extent_hooks_t* usual_hooks = nullptr;  // Null until enabled.
extent_hooks_t huge_hooks;

// Reads the setting into `old_value` and writes `new_value`, each unless it is null.
template <class Old, class New>
void control_jemalloc(const char* name, Old* old_value, New* new_value) {
  std::size_t size = sizeof(Old);
  const int error = mallctl(name, static_cast<void*>(old_value), &size,
                            static_cast<void*>(new_value), new_value != nullptr ? sizeof(New) : 0);
  if (error != 0) throw std::system_error(error, std::generic_category(), name);
}

void* allocate_huge_extent(extent_hooks_t* hooks, void* address, std::size_t size,
                           std::size_t alignment, bool* zero, bool* commit, unsigned arena) {
  void* extent = usual_hooks->alloc(hooks, address, size, alignment, zero, commit, arena);
  if (extent != nullptr) madvise(extent, size, MADV_HUGEPAGE);
  return extent;
}

}  // namespace

void HugePageArena::enable() {
  void* hooks = nullptr;
  control_jemalloc<void*, void*>("arena.0.extent_hooks", &hooks, nullptr);
  usual_hooks = static_cast<const extent_hooks_t*>(hooks);
  huge_hooks = *usual_hooks;
  huge_hooks.alloc = allocate_huge_extent;
}

HugePageArena::HugePageArena() {
  if (usual_hooks == nullptr) return;
  void* hooks = &huge_hooks;
  unsigned arena = 0;
  control_jemalloc("arenas.create", &arena, &hooks);
  unsigned previous = 0;
  control_jemalloc("thread.arena", &previous, &arena);
}

}  // namespace tandem::latency
