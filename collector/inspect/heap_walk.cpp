#include "collector/inspect/heap_walk.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "collector/heap/object_model.h"
#include "collector/inspect/walk_memory.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/handle_pool.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

// Each round scans what was made during the last, and each pass what was moved during the last. A
// program could feed either for ever.
constexpr int kMostWalkRounds = 8;
constexpr int kMostWalkPasses = 8;
// A pass that adds less than this fraction of the old objects is the last.
constexpr std::size_t kNegligibleShare = 1000;
constexpr std::size_t kScansBetweenPauses = 256;

struct WalkGaveWay : std::exception {};

// Wherever it has moved to; null if the slot holds no object.
const Object* object_in(const RegionTable& table, const Slot& slot) {
  const StoredWord word = slot.peek();
  return table.contains(word) ? follow_forwarding(table.object_at(word)) : nullptr;
}

// A constructor may publish `this`, and `visit` must not meet such an object. A Scope of a new era
// drops its thread's buffers. So once the older Scopes have ended, objects are being built only in
// lines that have the stamp which this returns.
RegionBits::EraStamp wait_for_constructors() {
  current_phase.start_era();
  grace_periods.wait();
  return static_cast<RegionBits::EraStamp>(current_phase.load().era());
}

class HeapWalk {
 public:
  HeapWalk(const Walk& walk, WalkGoal& goal)
      : parts_(walk.runtime.parts), gives_way_(walk.gives_way), goal_(goal) {}

  // No barrier tells a walk of a store. A thread may move the only reference to an object into one
  // that has been scanned, and so hide all of a list. So later passes scan all objects again.
  void run() {
    for (int pass = 0; pass < kMostWalkPasses && !goal_.is_met(); ++pass) {
      const std::size_t before = old_objects_;
      scan_reached_objects();
      for (const HandleKind kind : {HandleKind::root, HandleKind::pin}) {
        handle_pool(kind).for_each([&](const Slot& handle) { follow({}, handle); });
      }
      scan_in_rounds();
      if (old_objects_ - before <= old_objects_ / kNegligibleShare) return;
    }
  }

 private:
  using Label = WalkGoal::Label;

  struct Holder {
    const Object* object = nullptr;
    Label label = WalkGoal::kUnreached;
  };

  Label& label_of(const Object* object) {
    auto& labels = labels_[table_.map().index_of(stored_word(object))];
    return labels[address_of(object) % kRegionBytes / kGranuleBytes];
  }

  // A stamp is a whole line's, and the holes between old objects are handed out too. But those
  // objects have the last trace's marks, and one that is made between cycles has none.
  [[nodiscard]] bool is_born_since(RegionBits::EraStamp era, const Object* object) const {
    const auto since = [era](RegionBits::EraStamp later) {
      return static_cast<RegionBits::EraStamp>(later - era);
    };
    return since(table_.era_of(object)) <= since(newborn_era_) && !table_.mark_bit(object).is_set();
  }

  void follow(Holder holder, const Slot& slot) {
    const Object* object = object_in(table_, slot);
    if (object == nullptr || goal_.is_met()) return;
    Label& label = label_of(object);
    const Label last =
        std::exchange(label, goal_.follow({holder.object, &slot, object}, holder.label, label));
    if (label != last) queue_.push_back(object);
    if (last == WalkGoal::kUnreached && !is_born_since(first_era_, object)) ++old_objects_;
  }

  void scan_reached_objects() {
    for (std::size_t region = 0; region < table_.size(); ++region) {
      if (labels_.find(region) == nullptr) continue;
      give_way();
      const std::byte* granule = table_.memory(BitRange{region, 1}).data();
      for (const Label label : labels_[region]) {
        if (label != WalkGoal::kUnreached) scan_if_built(reinterpret_cast<const Object*>(granule));
        granule += kGranuleBytes;
      }
    }
  }

  void scan_in_rounds() {
    for (int round = 1;; ++round) {
      for (; !queue_.empty() && !goal_.is_met(); queue_.pop_front()) scan_if_built(queue_.front());
      if (goal_.is_met() || unbuilt_.empty() || round == kMostWalkRounds) return;
      newborn_era_ = wait_for_constructors();
      queue_.swap(unbuilt_);
    }
  }

  void scan_if_built(const Object* object) {
    if (scans_++ % kScansBetweenPauses == 0) pause();
    if (is_born_since(newborn_era_, object)) {
      unbuilt_.push_back(object);
    } else {
      scan({object, label_of(object)});
    }
  }

  void scan(Holder holder) {
    ephemerons_.take(holder.object, [&](const Object* cell) { queue_.push_back(cell); });

    const ObjectView view(holder.object);
    if (view.weak_cell() != nullptr) scan_cell(holder, *view.weak_cell(), view.type().strength);
    if (!view.has_strong_slots()) return;
    holder_ = holder;
    if (view.large_array() == nullptr) {
      view.visit(follower_);
    } else {
      const std::size_t piece = view.elements_in_piece();
      for (std::size_t done = 0; done < view.element_count() && !goal_.is_met(); done += piece) {
        pause();
        view.visit_elements({done, std::min(piece, view.element_count() - done)}, follower_);
      }
    }
    follower_.finish();
  }

  void scan_cell(Holder holder, const WeakCell& cell, Strength strength) {
    if (strength == Strength::soft) follow(holder, cell.target);
    const Object* key = object_in(table_, cell.target);
    if (strength != Strength::ephemeron || key == nullptr) return;
    if (label_of(key) != WalkGoal::kUnreached) {
      follow(holder, cell.dependent);
    } else {
      ephemerons_.add(key, holder.object);
    }
  }

  // No cycle runs during a walk, so a first attempt ends before threads would have to wait for one.
  void pause() {
    cpu_budget.keep();
    if (gives_way_ && parts_.governor.allocated_bytes() != allocated_at_start_ &&
        parts_.governor.ledger.is_low_everywhere()) {
      throw WalkGaveWay();
    }
  }

  struct FollowFromHolder {
    void operator()(const Slot& slot) const { walk.follow(walk.holder_, slot); }
    HeapWalk& walk;
  };

  Mechanisms& parts_;
  const RegionTable& table_ = parts_.pool.table();
  const bool gives_way_;
  WalkGoal& goal_;
  const std::size_t allocated_at_start_ = parts_.governor.allocated_bytes();
  const RegionBits::EraStamp first_era_ = wait_for_constructors();
  RegionBits::EraStamp newborn_era_ = first_era_;

  WalkLabels labels_{table_.size()};
  WalkQueue<const Object*> queue_;
  WalkQueue<const Object*> unbuilt_;
  CellsByKey ephemerons_;
  Holder holder_;  // the object being scanned
  SlotFunction<FollowFromHolder> follower_{{*this}};
  std::size_t old_objects_ = 0;  // that were reached, and had been made before the walk
  std::size_t scans_ = 0;
};

}  // namespace

void Walk::run(WalkGoal& goal) const {
  program_activity.note();  // wakes the pager, to name a Scope that holds up the walk
  HeapWalk(*this, goal).run();
}

// In a heap that is full of live objects no cycle makes room, so the second attempt holds on.
void run_walk(const char* operation, const std::function<void(const Walk&)>& errand) {
  try {
    Runtime::run_between_cycles(operation, [&](Runtime& runtime) { errand({runtime, true}); });
  } catch (const WalkGaveWay&) {
    Runtime::current().collect();
    Runtime::run_between_cycles(operation, [&](Runtime& runtime) { errand({runtime, false}); });
  }
}

}  // namespace tandem::detail
