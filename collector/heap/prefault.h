#pragma once

// Takes the page faults of memory that is being committed, so that no mutator has to.
//
// A fault on a huge page cannot be divided. It takes about 0.1 ms, but several milliseconds where a
// virtual machine's host must find the memory first. A thread that would keep a mutator from its
// core for that long takes small pages instead, and gives way between them.

#include <chrono>
#include <cstddef>

#include "arch/linux/clock.h"
#include "arch/linux/pages.h"
#include "collector/support/counter.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

// How long the next fault on a huge page may take. A host that is slow for some pages is quick for
// those that it still has, so it takes dozens of quick faults to outweigh a slow one.
class HugeFaultTime {
 public:
  [[nodiscard]] arch::Duration expected() const {
    return std::chrono::nanoseconds(nanoseconds_.get());
  }

  // Of two threads that call these at once, one may lose its sample.
  void note(std::chrono::nanoseconds time) {
    fade(kFaultsRemembered);
    nanoseconds_.raise_to(static_cast<std::size_t>(time.count()));
  }
  // So that one slow fault does not rule them out for good. The slower it was, the later the next.
  void note_avoided() { fade(kAvoidancesRemembered); }

 private:
  static constexpr std::size_t kFaultsRemembered = 32;
  static constexpr std::size_t kAvoidancesRemembered = 512;

  void fade(std::size_t steps) { nanoseconds_.set(nanoseconds_.get() / steps * (steps - 1)); }

  Counter nanoseconds_;
};

// One thread's commit of one range.
class Prefault {
 public:
  using MayKeepCore = bool (*)(arch::Duration);

  // The whole sections within `wants_huge` get huge pages. Make this before they are opened, so
  // that they stay a mapping of their own. Each split or merge of the heap's mapping holds up the
  // page faults of mutators.
  Prefault(arch::Bytes wants_huge, HugeFaultTime& huge_fault_time,
           MayKeepCore may_keep_core = may_keep_core_for);
  Prefault(const Prefault&) = delete;
  Prefault& operator=(const Prefault&) = delete;
  ~Prefault() { withdraw_advice(); }

  // Nobody else may be using `memory`, and it must hold zeroes.
  void touch(arch::Bytes memory);

 private:
  void withdraw_advice();

  HugeFaultTime& huge_fault_time_;
  MayKeepCore may_keep_core_;
  arch::Bytes advised_;
};

}  // namespace tandem::detail
