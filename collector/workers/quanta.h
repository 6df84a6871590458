#pragma once

// Decides when one of Tandem's threads gives up its core. Left alone, Linux lets it keep the core
// for a whole time slice, while a mutator waits. This class only calculates: give_way.cpp reads
// the clocks for it, and does what it says. docs/design/workers.md has the reasons.
//
// Beside a busy mutator the thread works in quanta and rests between them, as in Metronome.
// Otherwise it only yields, which costs nothing on a core that nobody else wants.

#include <cstdint>
#include <optional>

#include "arch/linux/clock.h"

namespace tandem::detail {

class Quanta {
 public:
  static constexpr arch::Duration kLookInterval = std::chrono::microseconds(100);
  // Each period of the clock begins with a quantum, so threads on one core rest at the same time.
  static constexpr arch::Duration kPeriod = std::chrono::milliseconds(1);
  static constexpr arch::Duration kQuantum = std::chrono::microseconds(400);

  // CPU time since the last look.
  struct Usage {
    arch::Duration own;
    // Of the mutator that was last seen on the thread's core. Empty if there is none, or a new one.
    std::optional<arch::Duration> rival;
  };

  enum class Turn : std::uint8_t { work, yield, rest };

  [[nodiscard]] bool is_look_due(arch::Time now) const { return now >= next_look_; }
  Turn look(arch::Time now, Usage usage);

  // When the rest that look() has asked for is to end.
  [[nodiscard]] arch::Time rest_end() const { return rest_end_; }
  // The thread has the core again, after the turn that look() gave.
  void resume(arch::Time now, Turn turn);

 private:
  bool is_shared_ = false;
  arch::Time looked_at_;
  arch::Time next_look_;
  arch::Time quantum_end_;
  arch::Time rest_end_;  // during a quantum, the earliest that the next rest may end
  arch::Duration work_before_yield_{};
};

}  // namespace tandem::detail
