#pragma once

// A cycle is the same sequence of steps for every plan, and for young and full cycles alike:
// cycle.cpp has it. A Collection fills in the steps at which they differ.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "collector/plans/mechanisms.h"
#include "collector/spaces/space.h"

namespace tandem::detail {

// What is asked of one cycle.
struct CycleGoal {
  enum class Move : std::uint8_t { nothing, what_pays, everything };

  Move move = Move::what_pays;    // if the plan moves anything
  std::uint32_t first_cycle = 0;  // `everything` spares what has moved since this cycle began
  BodyMover::Patience patience = BodyMover::Patience::brief;
  Dead dead = Dead::unreached;
  CycleCause cause = CycleCause::call;

  // Whether the pacer asked for it, so that it shows how the program really behaves.
  [[nodiscard]] bool is_paced() const {
    return cause != CycleCause::call && cause != CycleCause::stress;
  }
};

struct Reclaimed {
  std::size_t evacuated_bytes = 0;  // of regions that the next cycle can free
  bool is_unfinished = false;       // another cycle could move more
};

// One kind of cycle. The collector's thread calls these, in the order of their declarations.
class Collection {
 public:
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  virtual ~Collection() = default;

  // Whether it traces all of the heap. If not, it has one space, and no object in that has a
  // destructor.
  [[nodiscard]] virtual bool is_full() const = 0;
  // The spaces in which it may free objects. All others count as alive.
  [[nodiscard]] virtual std::span<Space* const> condemned_spaces() const = 0;

  virtual void begin(const CycleGoal& goal) = 0;

  // Gathers the slots in those other spaces that may refer to the condemned ones. Returns false if
  // some are not known, so that only a full cycle is safe.
  virtual bool take_remembered(const CycleGoal& /*goal*/) { return true; }
  virtual void shade_remembered() {}

  // Around the marking. It pauses for what the first returns, unless that is null.
  virtual Interlude* begin_marking(const CycleGoal& /*goal*/) { return nullptr; }
  virtual void end_marking() {}

  // Frees what the trace did not reach, and chooses what to move. New objects still count as live.
  virtual void sweep(const CycleGoal& goal) = 0;

  // Moves what sweep() has chosen, with the phase idle again.
  virtual Reclaimed move(const CycleGoal& goal) = 0;

  virtual void end(const CycleGoal& goal, const Reclaimed& reclaimed) = 0;

 protected:
  Collection() = default;
};

// Returns nothing if take_remembered() fails. A full cycle must follow at once then.
std::optional<Reclaimed> run_cycle(Mechanisms& parts, Collection& collection,
                                   const CycleGoal& goal);

}  // namespace tandem::detail
