#pragma once

#include <tandem/heap.h>

#include <atomic>
#include <cstddef>
#include <string>

#include "examples/cached/protocol/request.h"
#include "examples/cached/settings.h"
#include "examples/cached/store/counters.h"
#include "examples/cached/store/store.h"

namespace tandem::cached {

// All that the connections of a server share, the Heap included.
struct Service {
  explicit Service(Settings chosen, Clock clock = steady_unix_time);

  // The "STAT" lines that answer `stats`.
  [[nodiscard]] std::string stats_text(StatsGroup group) const;
  // True once a minute at most, so that a client that keeps trying cannot fill the log.
  bool may_complain();

  const Settings settings;
  Heap heap;
  Counters counters;
  Store store;
  const UnixTime started;
  std::atomic<std::size_t> connections{0};
  std::atomic<UnixTime> silent_until{0};
};

}  // namespace tandem::cached
