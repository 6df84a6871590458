// Freezes a circular bus route, thaws it, and walks the copy.

#include <tandem/tandem.h>

#include <cstdio>
#include <sstream>

struct Stop {
  int number = 0;
  tandem::Member<Stop> next;
  tandem::Member<tandem::Array<int>> boardings;  // for each minute of the day
  void visit(tandem::Visitor& v) const { v(next, boardings); }
};

template <>
struct tandem::freezable<Stop> {
  static constexpr const char* kName = "timetable.Stop";
  static constexpr auto kFields =
      std::tuple{tandem::field("number", &Stop::number), tandem::field("next", &Stop::next),
                 tandem::field("boardings", &Stop::boardings)};
};

int main() {
  const tandem::Heap heap({.max_heap_bytes = 64 << 20});
  tandem::Root<Stop> route;
  {
    const tandem::Scope scope;
    Stop* last = tandem::make<Stop>(3);
    route = tandem::make<Stop>(1, tandem::make<Stop>(2, last));
    last->next = route;
    route->boardings = tandem::make_array<int>(24 * 60);
    route->boardings->set(480, 17);
  }

  std::stringstream file;
  tandem::freeze(file, route);  // outside a Scope, because a stream may block
  const tandem::Root<Stop> copy = tandem::thaw<Stop>(file);

  int stops = 0;
  tandem::Root<tandem::Array<int>> boardings;
  {
    const tandem::Scope scope;
    for (const tandem::Reached object : tandem::reachable(copy.get())) {
      if (object.as<Stop>() != nullptr) ++stops;
      tandem::safepoint();
    }
    boardings = copy->boardings;
  }

  const auto report = tandem::snapshot(boardings);  // other threads could be writing it
  const tandem::Scope scope;
  std::printf("%d stops; %d boarded at 8:00\n", stops, report->get(480));
  return stops == 3 && report->get(480) == 17 && copy->next->next->next == copy ? 0 : 1;
}
