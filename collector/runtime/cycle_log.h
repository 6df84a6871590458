#pragma once

// Gives Options::cycle_log one line for each cycle. For the collector's thread.

#include <string_view>

#include "arch/linux/clock.h"
#include "collector/telemetry/causes.h"
#include "tandem/stats.h"

namespace tandem::detail {

class CycleLog {
 public:
  void begin_cycle();

  // After the cycle has been counted. `kind` is "full" or "young".
  void end_cycle(std::string_view kind, CycleCause cause);

 private:
  struct Clocks {
    static Clocks read();

    arch::Time wall;
    arch::Duration cpu;
    arch::Duration in_grace_periods;
  };

  Clocks start_{};
  Stats last_line_;
  std::size_t logged_nested_cycles_ = 0;
  WaitCauses logged_waits_;
};

}  // namespace tandem::detail
