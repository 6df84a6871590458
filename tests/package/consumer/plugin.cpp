// A plug-in that brings Tandem, and its own Heap, into a host that knows nothing of either.

#include <tandem/tandem.h>

namespace {

struct Link {
  int value;
  tandem::Member<Link> next;

  void visit(tandem::Visitor& visitor) const { visitor(next); }
};

}  // namespace

extern "C" bool list_survives_compaction() {
  tandem::Heap heap({.max_heap_bytes = 16 << 20});
  tandem::Root<Link> list;
  {
    const tandem::Scope scope;
    list = tandem::make<Link>(1, tandem::make<Link>(2, nullptr));
  }
  heap.compact();
  const tandem::Scope scope;
  return heap.stats().objects_moved >= 2 && list->value == 1 && list->next->value == 2;
}
