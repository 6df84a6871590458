#pragma once

#include <tandem/heap.h>

#include <atomic>
#include <cstddef>
#include <string>

#include "latency/cached/settings.h"
#include "latency/cached/store/counters.h"
#include "latency/cached/store/store.h"

namespace tandem::cached {

// All that the connections of a server share, the Heap included.
struct Service {
  explicit Service(Settings chosen, Clock clock = steady_unix_time);

  // The "STAT" lines that answer `stats`.
  [[nodiscard]] std::string stats_text() const;

  const Settings settings;
  Heap heap;
  Counters counters;
  Store store;
  const UnixTime started;
  std::atomic<std::size_t> connections{0};
};

}  // namespace tandem::cached
