#pragma once

namespace tandem::latency {

// Once enabled, constructing one moves the calling thread to a new jemalloc arena whose data and
// metadata are on transparent huge pages. jemalloc's own option, `thp:always`, gives the same
// advice, but it is read when the program starts, and all the managers share one program.
class HugePageArena {
 public:
  // Before any other thread starts.
  static void enable();

  HugePageArena();
};

}  // namespace tandem::latency
