#pragma once

// The default plan: the moving plan's full cycles, and between them young cycles over a nursery.
// The nursery opens at the end of a full cycle and closes at the start of the next, which therefore
// need not know of generations. Nothing outside this folder knows which objects are young.

#include <array>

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
    nursery_.close();
    MovingPlan::begin(goal);
  }
  void sweep(const CycleGoal& goal) override {
    nursery_.make_all_old();
    MovingPlan::sweep(goal);
  }
  Reclaimed move(const CycleGoal& goal) override {
    const Reclaimed reclaimed = MovingPlan::move(goal);
    if (schedule_.should_open(parts_.counters.live_bytes.get(), fixed_.take_allocated_bytes())) {
      nursery_.open();
    }
    return reclaimed;
  }

 private:
  NurserySchedule schedule_{parts_.governor};
  Nursery nursery_;
  const std::array<CopyingSpace*, 2> young_then_old_{&nursery_.space(), &objects_};
};

}  // namespace tandem::detail
