#pragma once

// Decides when one of Tandem's threads gives up its core. Left alone, Linux lets it keep the core
// for a whole time slice, while a mutator waits. These classes only calculate: give_way.cpp reads
// the clocks for them, and does what they say. docs/design/workers.md has the reasons.
//
// Beside a busy mutator, Tandem's threads work in quanta and rest between them, as in Metronome.
// Otherwise they only yield, which costs nothing on a core that nobody else wants.

#include <cstdint>
#include <optional>

#include "arch/linux/clock.h"
#include "collector/support/counter.h"

namespace tandem::detail {

// The quanta of one core. All of Tandem's threads on it draw on the same ones, and rest together.
class CoreQuanta {
 public:
  static constexpr arch::Duration kQuantum = std::chrono::microseconds(350);
  static constexpr arch::Duration kLongestQuantum = std::chrono::microseconds(800);
  static constexpr arch::Duration kRest = std::chrono::microseconds(550);

  // All the time that Tandem's threads have had here. Adding returns the sum.
  [[nodiscard]] arch::Duration total() const { return total_.get(); }
  arch::Duration add_to_total(arch::Duration time) {
    total_.set(total() + time);
    return total();
  }

  // A thread has worked for `time` of the quantum.
  void charge(arch::Time now, arch::Duration time);

  // What is left of the quantum. If nothing is, a rest has begun.
  arch::Duration left_or_rest(arch::Time now);
  [[nodiscard]] arch::Time rest_end() const { return rest_end_.get(); }
  // A thread has the core again after a rest of its own.
  void resume(arch::Time now);

 private:
  // These are not one transaction. Threads on one core seldom overlap here, and when they do,
  // one quantum has the wrong length.
  Figure<arch::Duration> total_;
  Figure<arch::Duration> used_;   // of the present quantum; during a rest, of the next
  Figure<arch::Duration> extra_;  // by which that quantum is longer than usual
  Figure<arch::Time> worked_until_;
  Figure<arch::Time> rest_end_;
};

// One thread's part.
class Quanta {
 public:
  static constexpr arch::Duration kLookInterval = std::chrono::microseconds(100);

  // CPU time since the last look.
  struct Usage {
    arch::Duration own;
    // Of the mutator that was last seen on the thread's core. Empty if there is none, or a new one.
    std::optional<arch::Duration> rival;
  };

  enum class Turn : std::uint8_t { work, yield, rest };

  [[nodiscard]] bool is_look_due(arch::Time now) const { return now >= next_look_; }
  Turn look(arch::Time now, Usage usage, CoreQuanta& core);

  // Whether the thread may take a step that it cannot divide.
  [[nodiscard]] bool allows_step_of(arch::Duration time) const {
    return !is_shared_ || time <= CoreQuanta::kLongestQuantum;
  }

  // When the rest that it has asked for is to end.
  [[nodiscard]] arch::Time rest_end() const { return rest_end_; }
  // The thread has the core again, after that turn. Returns the next.
  Turn resume(arch::Time now, Turn turn, CoreQuanta& core);

 private:
  Turn work_or_rest(arch::Time now, CoreQuanta& core);

  bool is_shared_ = false;
  int rests_ = 0;  // since it last worked
  arch::Time looked_at_;
  arch::Time next_look_;
  arch::Time rest_end_;
  arch::Duration core_total_{};  // at the last look
  arch::Duration work_before_yield_{};
};

}  // namespace tandem::detail
