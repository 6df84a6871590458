#pragma once

// Why a cycle began, why a thread waited for memory, and what ended its wait. The cycle log and the
// metrics print these names, and docs/operations.md explains them to operators.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "collector/support/counter.h"

namespace tandem::detail {

enum class CycleCause : std::uint8_t {
  none,
  allowance,    // as much was allocated as is worth a cycle's CPU time
  runway,       // any later, the cycle would not end before threads had to wait
  shortage,     // threads are waiting, or an allocation has failed
  large_scope,  // a recent Scope took more than is free now
  external,     // the bytes that Externals count have grown
  period,       // time has passed, and the program may have dropped something
  nursery,      // the nursery has reached its size
  slot_log,     // the log of stores into old objects is filling
  call,         // collect() or compact()
  stress,
  end,  // of the Heap
};
inline constexpr auto kCycleCauses = std::to_array<std::string_view>(
    {"", "allowance", "runway", "shortage", "large_scope", "external", "period", "nursery",
     "slot_log", "call", "stress", "end"});

enum class WaitCause : std::uint8_t {
  pace,         // memory is low, and is being spread over the time of a cycle
  memory,       // the thread's usual Scope does not fit
  destructors,  // the same, while dead objects that await their destructors hold more than is free
  external,     // dead objects may hold too much memory outside the heap
  failure,      // an allocation failed in the thread's last Scope
  reserve,      // Scope(reserve(bytes))
  allocation,   // an allocation in a LongScope has found no room
};
inline constexpr auto kWaitCauses = std::to_array<std::string_view>(
    {"pace", "memory", "destructors", "external", "failure", "reserve", "allocation"});

enum class WaitEnd : std::uint8_t {
  fits,
  bound,   // the max_admission_wait that the user has set
  lock,    // the thread may hold a lock that an open Scope is waiting for
  stall,   // the collector has stopped making progress
  full,    // cycles have stopped freeing anything
  closed,  // the Heap is ending
};
inline constexpr auto kWaitEnds =
    std::to_array<std::string_view>({"fits", "bound", "lock", "stall", "full", "closed"});

// A count for each value of one of those enums.
template <class Enum, const auto& kNames>
class Tally {
 public:
  static constexpr std::string_view name_of(Enum value) {
    return kNames[static_cast<std::size_t>(value)];
  }

  // The names are string literals, so each ends in a null.
  static constexpr const char* literal_of(Enum value) {
    return name_of(value).data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  }

  void add(Enum value, std::size_t count = 1) {
    counts_[static_cast<std::size_t>(value)].add(count);
  }
  [[nodiscard]] std::size_t of(Enum value) const {
    return counts_[static_cast<std::size_t>(value)].get();
  }

  // Calls `function(Enum)` for each value.
  template <class Function>
  static void for_each(Function function) {
    for (std::size_t index = 0; index < kNames.size(); ++index) function(static_cast<Enum>(index));
  }

 private:
  std::array<Counter, kNames.size()> counts_;
};

using CycleCauses = Tally<CycleCause, kCycleCauses>;
using WaitCauses = Tally<WaitCause, kWaitCauses>;
using WaitEnds = Tally<WaitEnd, kWaitEnds>;

}  // namespace tandem::detail
