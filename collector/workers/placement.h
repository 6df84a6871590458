#pragma once

// Keeps Tandem's threads off the cores that mutators are using. Linux likes to run a woken thread
// on its waker's core, above all in a virtual machine, and takes milliseconds to part them again:
// the mutator that asked for a cycle would sit out the start of it.

#include <ctime>
#include <optional>

#include "arch/linux/affinity.h"

namespace tandem::detail {

// For mutators. Lock-free, and only loads once the core is known. A thread of Tandem's own
// that opens Scopes, as for destructors, does not count as one.
void note_mutator_cpu();

// The CPU clock of the mutator that was last seen on the caller's core, however long ago.
std::optional<clockid_t> clock_of_mutator_on_this_cpu();

// For the pager, as time passes. A core is forgotten after two calls.
void age_mutator_cpus();

// For Tandem's threads: narrows the caller's affinity to choose_cpus() of what it was given.
void avoid_mutator_cpus();

// Those of `cpus` on which no mutator has been seen lately.
std::size_t count_spare_cpus(const arch::CpuSet& cpus);

// If mutators use more than half of the cores, the scheduler knows better than we do.
inline arch::CpuSet choose_cpus(const arch::CpuSet& allowed, const arch::CpuSet& busy) {
  const arch::CpuSet quiet = allowed & ~busy;
  return 2 * quiet.count() >= allowed.count() ? quiet : allowed;
}

}  // namespace tandem::detail
