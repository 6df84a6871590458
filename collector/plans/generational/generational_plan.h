#pragma once

// The default plan: the moving plan's full cycles, and young cycles over a nursery. A full cycle
// begins and ends by making all that is young old, so it need not know of generations. Nothing
// outside this folder knows which objects are young.

#include <array>

#include "collector/plans/generational/nested_cycles.h"
#include "collector/plans/generational/nursery.h"
#include "collector/plans/moving_plan.h"

namespace tandem::detail {

class GenerationalPlan final : public MovingPlan {
 public:
  GenerationalPlan(Mechanisms& parts, const Options& options)
      : MovingPlan(parts), nursery_(parts, objects_, schedule_, options.max_heap_bytes) {
    add_space(nursery_.space());
  }

  [[nodiscard]] const Nursery& nursery() const { return nursery_; }

  // A new object is old only if the nursery has no room for it.
  [[nodiscard]] std::span<CopyingSpace* const> buffer_spaces() const override {
    const bool is_young = nursery_.is_open() && nursery_.has_room();
    return std::span(young_then_old_).subspan(is_young ? 0 : 1);
  }
  void refill_slot_stream(Mutator& mutator) override { nursery_.remembered().take_stream(mutator); }
  Collection* young_collection() override { return nursery_.is_open() ? &nursery_ : nullptr; }
  void note_unremembered_stores() override { nursery_.remembered().declare_incomplete(); }

  void begin(const CycleGoal& goal) override {
    // Nested cycles cost each store a second barrier, so young ones must have paid first.
    nests_ =
        nursery_.is_open() && (goal.cause == CycleCause::stress ||
                               (schedule_.has_paid() && goal.move == CycleGoal::Move::what_pays));
    nursery_.close();
    MovingPlan::begin(goal);
  }
  Interlude* begin_marking(const CycleGoal& goal) override {
    nursery_.make_all_old();
    if (!nests_) return nullptr;
    nested_cycles_.begin(goal);
    return &nested_cycles_;
  }
  void end_marking() override { nursery_.close(); }
  // What is young now was born live, or has been swept by a nested cycle.
  void sweep(const CycleGoal& goal) override {
    for (Space* space : condemned_spaces()) {
      if (space != &nursery_.space()) space->sweep(choose(goal, *space));
    }
    nursery_.make_all_old();
  }
  Reclaimed move(const CycleGoal& goal) override {
    const Reclaimed reclaimed = MovingPlan::move(goal);
    if (schedule_.should_open(parts_.counters.live_bytes.get(), fixed_.take_allocated_bytes())) {
      nursery_.open();
      reach(Point::nursery_opened);
    }
    return reclaimed;
  }

 private:
  NurserySchedule schedule_{parts_.governor};
  Nursery nursery_;
  NestedCycles nested_cycles_{parts_, nursery_, schedule_};
  bool nests_ = false;  // in this full cycle
  const std::array<CopyingSpace*, 2> young_then_old_{&nursery_.space(), &objects_};
};

}  // namespace tandem::detail
