#pragma once

// Decides whether young cycles pay, and how often to run them. Like the Pacer, it has no thread and
// reads no clock: NurserySchedule feeds it.

#include <cstddef>

#include "collector/pacing/pacer.h"

namespace tandem::detail {

class NurseryPacer {
 public:
  struct Cycle {
    Pacer::Seconds cpu_time{};
    Pacer::Seconds wall_time{};
    std::size_t allocated_bytes = 0;  // since the last one began
    std::size_t surviving_bytes = 0;
    std::size_t freed_bytes = 0;  // less the copies
    bool has_room = true;         // for the nursery to take regions
  };

  // After each full cycle. `full_budget` is what may be allocated before the next.
  bool should_open(std::size_t full_budget);

  // Whether nearly all that was made between two full cycles was fixed. Young cycles free none of
  // that, and each store in it would pay for their barrier.
  static bool are_objects_born_old(std::size_t allocated_bytes, std::size_t fixed_bytes);

  // The live data is growing, so poor cycles say nothing of how the program will go on.
  void observe_growth();

  // Returns false if the nursery should close.
  bool observe(const Cycle& cycle);

  // The nursery has had to close, because more was stored in old objects than the log could hold.
  void observe_overflow() { back_off(); }

  // Whether some young cycle has paid since the nursery last had to close.
  [[nodiscard]] bool has_paid() const { return has_paid_; }

  // For a nursery that is open. `began_at` is what had been allocated when its last cycle began.
  [[nodiscard]] Pacer::Nursery plan(const Pacer& full, std::size_t began_at) const;

 private:
  void back_off();

  // Means over the last few young cycles.
  Pacer::Seconds cpu_time_{};
  Pacer::Seconds wall_time_{};
  double allocated_bytes_ = 0;
  double freed_bytes_ = 0;

  bool has_paid_ = false;
  int poor_cycles_ = 0;  // in a row
  int good_cycles_ = 0;  // since the last back-off
  int back_offs_ = 0;
  int full_cycles_to_skip_ = 0;
};

}  // namespace tandem::detail
