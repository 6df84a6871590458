// A program for gdb to look at. It holds one of each handle when it calls stop_here().

#include <cstddef>

#include "tandem/tandem.h"

struct Item {
  void visit(tandem::Visitor& visitor) const { visitor(next, tagged, number, weak); }

  int value = 0;
  tandem::Member<Item> next;
  tandem::TaggedMember<Item> tagged;
  tandem::TaggedMember<Item> number;
  tandem::WeakMember<Item> weak;
};

namespace {

void stop_here() {}

}  // namespace

int main() {
  tandem::Heap heap({.max_heap_bytes = 16 << 20});
  const tandem::Scope scope;
  const tandem::Root<Item> none;
  const tandem::Root<Item> root = tandem::make<Item>(1, tandem::make<Item>(2));
  root->tagged = tandem::Tagged<Item>(root->next.get(), 3);
  root->number = tandem::Tagged<Item>::from_integer(-5);
  root->weak = root.get();
  const tandem::Weak<Item> weak = root->next.get();
  const tandem::Weak<Item> expired = tandem::make<Item>(3);
  const tandem::Soft<Item> soft = tandem::make<Item>(4);
  const tandem::Local<Item> parked = tandem::make<Item>(5);
  const tandem::Root small = tandem::make_array<tandem::Member<Item>>(2);
  small->set(1, root.get());
  const tandem::Root large = tandem::make_array<int>(100'000);
  large->set(1, 77);
  {
    const tandem::Unscoped unscoped;
    heap.compact();
  }
  const tandem::Local<Item> local = tandem::make<Item>(6);
  const tandem::Pin<Item> pin(tandem::make<Item>(7));
  stop_here();
}
