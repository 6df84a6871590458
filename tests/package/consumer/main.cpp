// A program outside the project. It exits with 0 if a list survives compaction.

#include <tandem/tandem.h>

struct Link {
  int value;
  tandem::Member<Link> next;

  void visit(tandem::Visitor& visitor) const { visitor(next); }
};

int main() {
  tandem::Heap heap;
  tandem::Root<Link> list;
  {
    const tandem::Scope scope;
    list = tandem::make<Link>(1, tandem::make<Link>(2, nullptr));
  }
  heap.compact();
  const tandem::Scope scope;
  return list->value == 1 && list->next->value == 2 ? 0 : 1;
}
