#include <tandem/tandem.h>

#include <cstdio>

struct Order {
  tandem::Member<Order> next;  // a reference inside a managed object
  double price = 0;
  void visit(tandem::Visitor& v) const { v(next); }
};

int main() {
  const tandem::Heap heap({.max_heap_bytes = 64 << 20});
  tandem::Root<Order> book;  // a reference from anywhere else

  for (int i = 1; i <= 1'000'000; ++i) {
    const tandem::Scope scope;            // like an RCU read-side section
    auto* order = tandem::make<Order>();  // a plain pointer, good until the Scope ends
    order->price = i;
    if (i % 100 != 0) order->next = book.get();  // every hundredth order drops the rest
    book = order;
  }

  const tandem::Scope scope;
  std::printf("last price: %.0f\n", book->price);
}
