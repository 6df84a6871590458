#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "arch/linux/clock.h"
#include "collector/heap/counter.h"

namespace tandem::detail {

// The collector's only way to synchronise with mutators, and a record of who keeps it waiting.
class GracePeriods {
 public:
  // Returns when every Scope that was open at the call has ended. One thread calls it at a time.
  void wait();

  // What a Scope notes at its entry: odd while a grace period is waiting, and never 0.
  [[nodiscard]] std::uint64_t sequence() const { return sequence_.get() + 2; }

  // How long the present grace period has waited; zero if there is none.
  [[nodiscard]] arch::Duration waited(arch::Time now) const;

  // Describes each thread whose Scope has been open since before the present grace period.
  [[nodiscard]] std::vector<std::string> stragglers() const;

 private:
  // For reports only, so relaxed.
  Counter sequence_;
  std::atomic<arch::Time> waiting_since_{arch::Time::max()};
};

extern constinit GracePeriods grace_periods;

}  // namespace tandem::detail
