// A program for gdb to look at. It holds one of each container when it calls stop_here().

#include <string>

#include "tandem/tandem.h"

using tandem::make;
using tandem::Member;

// It has a destructor, so containers keep it in an object of its own.
struct Boxed {
  ~Boxed() { value = 0; }
  int value = 0;
};

struct Shelves {
  void visit(tandem::Visitor& visitor) const {
    visitor(none, few, many, boxes, deque, queue, stack, ranked, no_keys, squares, by_name, set,
            ordered, ordered_set, unused, concurrent, weak, versioned, key, value, text, long_text,
            function, no_function);
  }

  tandem::Vector<int> none, few, many;
  tandem::Vector<Boxed> boxes;
  tandem::Deque<long> deque;
  tandem::Queue<int> queue;
  tandem::Stack<int> stack;
  tandem::PriorityQueue<int> ranked;
  tandem::HashMap<int, long> no_keys, squares;
  tandem::HashMap<Member<tandem::String>, Boxed> by_name;
  tandem::HashSet<Member<int>> set;
  tandem::OrderedMap<char, double> ordered;
  tandem::OrderedSet<int> ordered_set;
  tandem::ConcurrentMap<int, long> unused, concurrent;
  tandem::WeakMap<int, long> weak;
  Member<tandem::VersionedMap<int, long>> versioned;
  Member<int> key;
  Member<long> value;
  Member<tandem::String> text, long_text;
  tandem::Function<int()> function, no_function;
};

namespace {

void stop_here() {}

void fill(Shelves& shelves) {
  shelves.few = {1, 2, 3};
  shelves.boxes.emplace_back().value = 4;
  for (int number = 0; number < 3000; ++number) {
    shelves.many.push_back(number);
    shelves.deque.push_front(number);
    shelves.squares[number] = long{number} * number;
    shelves.concurrent.insert(number, -number);
  }
  for (int number = 0; number < 3000; number += 2) {
    shelves.squares.erase(number);
    shelves.concurrent.erase(number);
  }
  for (const int number : {5, 9, 7}) {
    shelves.queue.push(number);
    shelves.stack.push(number);
    shelves.ranked.push(number);
    shelves.ordered_set.insert(number);
  }
  shelves.queue.pop();
  shelves.by_name["ada"].value = 36;
  shelves.ordered = {{'b', 2.5}, {'a', 1.5}};

  int* key = shelves.key = make<int>(1);
  long* value = shelves.value = make<long>(2);
  int* erased = make<int>(3);
  shelves.set.insert(erased);
  shelves.weak.set(key, value);
  shelves.weak.set(make<int>(), value);
  auto* versions = tandem::make_versioned_map<int, long>();
  shelves.versioned =
      versions->with(erased, value)->with(key, make<long>())->with(key, value)->without(erased);
  shelves.text = tandem::make_string("a\nb");
  shelves.long_text = tandem::make_string("long", std::string(5000, '-'));
  shelves.function = [kept = Member<int>(key)] { return *kept; };
}

}  // namespace

int main() {
  tandem::Heap heap({.max_heap_bytes = 16 << 20});
  const tandem::Scope scope;
  const tandem::Root<Shelves> root = make<Shelves>();
  fill(*root);
  {
    const tandem::Unscoped unscoped;
    heap.compact();
  }
  [[maybe_unused]] const Shelves& shelves = *root;
  stop_here();
}
