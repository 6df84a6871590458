#pragma once

// A plan is a collector's policy. It owns the spaces, says where new objects go, and is the
// Collection of its own full cycles. This class has what every plan needs: a place for objects that
// never move, and one for the bodies of large arrays. On its own it is the mark-sweep plan.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "collector/plans/cycle.h"
#include "collector/spaces/body_space.h"
#include "collector/spaces/copying_space.h"
#include "collector/spaces/mark_sweep_space.h"

namespace tandem::detail {

class CollectorPlan : public Collection {
 public:
  explicit CollectorPlan(Mechanisms& parts);

  // For mutators, which must not be made to wait.

  [[nodiscard]] MarkSweepSpace& fixed_space() { return fixed_; }
  [[nodiscard]] BodySpace& body_space() { return bodies_; }
  // Where threads take their buffers, in order of choice. If nowhere, all objects are fixed.
  [[nodiscard]] virtual std::span<CopyingSpace* const> buffer_spaces() const { return {}; }
  // For Scopes that began after PhaseWord::set_remembering(): gives `mutator` a new slot stream. If
  // that is left empty, a slot is lost.
  virtual void refill_slot_stream(Mutator& /*mutator*/) {}

  // For the collector, between cycles.

  // The young cycle that could run now; null if none can.
  [[nodiscard]] virtual Collection* young_collection() { return nullptr; }
  // References have been written to the heap with no store barrier.
  virtual void note_unremembered_stores() {}

  // The full cycle.

  [[nodiscard]] bool is_full() const final { return true; }
  [[nodiscard]] std::span<Space* const> condemned_spaces() const final { return spaces_; }
  void begin(const CycleGoal& goal) override;
  void sweep(const CycleGoal& goal) override;
  Reclaimed move(const CycleGoal& /*goal*/) override { return {}; }
  void end(const CycleGoal& goal, const Reclaimed& reclaimed) override;

 protected:
  // For a constructor: `space` is a member of the derived plan.
  void add_space(Space& space) { spaces_.push_back(&space); }

  // sweep() asks this for each space in turn, and then sweeps that space.
  virtual MoveChoice choose(const CycleGoal& /*goal*/, const Space& /*space*/) {
    return MoveChoice::nothing();
  }

  // For plans that move. The regions of `space` that the goal asks for, or that are worth it.
  MoveChoice worth_moving(const CycleGoal& goal, const Space& space, std::size_t budget_bytes);
  // Evacuates what was chosen in `from`, and moves the bodies that were chosen.
  Reclaimed move_chosen(const CycleGoal& goal, const CopyingSpace& from, CopyingSpace& to);

  Mechanisms& parts_;
  MarkSweepSpace fixed_{parts_.pool};
  BodySpace bodies_{parts_.pool};

 private:
  std::vector<Space*> spaces_{&fixed_, &bodies_};
};

std::unique_ptr<CollectorPlan> make_plan(Mechanisms& parts, const Options& options);

// While a test has set this, each new Heap has the plan that it makes, whatever the Options say.
extern constinit decltype(&make_plan) plan_under_test;

}  // namespace tandem::detail
