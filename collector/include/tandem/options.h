#pragma once

// The settings of a Heap. The environment overrides each option that is not a function:
// TANDEM_MAX_HEAP_BYTES=2G, TANDEM_STRESS=1.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "tandem/abi/version.h"

namespace tandem {

enum class Plan : std::uint8_t {
  moving,        // evacuates small objects and moves large bodies
  non_moving,    // mark-sweep: nothing ever changes its address
  generational,  // as `moving`, with young cycles between the full ones for as long as they pay
};

// Queues a task for some thread to run outside any Scope: an event loop's `post`. It must not
// block.
using Post = std::function<void(std::function<void()>)>;

struct Options {
  // The cap on all the memory that Tandem holds. 0: three quarters of the cgroup limit, or of RAM.
  std::size_t max_heap_bytes = 0;

  // Runs cycles back to back, moves all that can move, and poisons what is freed.
  bool stress = false;

  Plan plan = Plan::generational;

  // The longest that a thread waits at one Scope entry for the collector to catch up. If it is left
  // as it is, a wait goes on past 50 ms where the Scope would probably fail. The odd nanosecond
  // tells that from a bound of 50 ms.
  std::chrono::nanoseconds max_admission_wait{50'000'001};

  // Asks for transparent huge pages, in heaps of 64 MiB or more.
  bool huge_pages = true;

  // A Scope that keeps the collector waiting for this long is reported.
  std::chrono::nanoseconds slow_scope_threshold = std::chrono::seconds(1);

  // Receives each report as one line, on any thread. Empty: standard error.
  std::function<void(std::string_view)> report = nullptr;

  // Where destructors run, unless make_on() names another place. Empty: the finalizer thread.
  Post executor = nullptr;

  // Receives one line for each cycle, on the collector's thread. TANDEM_CYCLE_LOG=1 sends the lines
  // to standard error if this is empty, and TANDEM_CYCLE_LOG=0 stops them.
  std::function<void(std::string_view)> cycle_log = nullptr;

  // The CPUs that Tandem's threads may use. Empty: those of the thread that makes the Heap.
  std::vector<int> collector_cpus{};  // NOLINT(readability-redundant-member-init): may be left out

  // Their nice value, from -20 to 19, or their SCHED_RR priority, from 1 to 99. Neither: inherited.
  std::optional<int> collector_nice = std::nullopt;
  int collector_realtime_priority = 0;

  // The cores' worth of time that cycles may take unless memory is short, such as 0.25. 0: any.
  double collector_cpu_budget = 0;

  // Memory that is committed as the Heap starts, and kept.
  std::size_t prefault_bytes = 0;

  // Free memory is not given back to the OS.
  bool keep_resident = false;

  // The heap is kept resident, and out of swap. RLIMIT_MEMLOCK must allow max_heap_bytes.
  bool lock_memory = false;

  // The threads that trace and copy, at most 256. 0: up to half of the cores, as many as are spare.
  std::size_t workers = 0;

  // The most that Heap::set_max_heap_bytes() may be given. It costs addresses, and next to no
  // memory. It is never below max_heap_bytes.
  std::size_t max_heap_ceiling_bytes = 0;

  // Trades memory for CPU time: a full cycle starts when garbage may have reached this percentage
  // of the live data, or sooner if the cap needs it. 0: whatever keeps the collector near 5% of a
  // core, within about twice the live data.
  unsigned heap_growth_percent = 0;

  // After a full cycle that finds too much alive for the cap, this receives the bytes to shed. It
  // runs on a thread of its own, whose Scopes never wait.
  std::function<void(std::size_t)> on_pressure = nullptr;

  // The bytes of allocation between two samples of the allocation profile, on average. 0: it has
  // none. Unset: 128 KiB, or more if that would cost over 0.2% of a core.
  std::optional<std::size_t> allocation_sample_bytes = std::nullopt;
};

}  // namespace tandem
