#pragma once

#include <tandem/concurrent_map.h>
#include <tandem/root.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "examples/cached/store/budget.h"
#include "examples/cached/store/counters.h"
#include "examples/cached/store/item.h"
#include "examples/cached/store/line.h"

namespace tandem::cached {

// Holds the items, counts their bytes, and evicts by CLOCK. The hand goes in the order of arrival,
// which is much the order of addresses: regions then empty one after another, and the collector has
// few survivors to copy out of each. In the order of hashes all regions would thin out together.
class Shelf {
 public:
  // Unless it `evicts`, only dead items make room.
  Shelf(std::size_t most_bytes, Counters& counters, bool evicts = true);

  // Whether what takes more room must be refused.
  [[nodiscard]] bool is_full() const { return !evicts_ && budget_.is_overdrawn(); }

  [[nodiscard]] Budget& budget() { return budget_; }
  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] std::size_t line_length() const { return line_.size(); }

  // These three need a Scope, and never wait. Null is an empty place.
  [[nodiscard]] Item* at(Place place) const { return map_->get(place).value_or(nullptr); }
  // False if the place no longer holds `old`. Throws std::bad_alloc, unless `fresh` is null.
  bool swap(Place place, Item* old, Item* fresh);
  // As swap() for null, and counts the event.
  bool try_remove(Place place, Item* item, Event event);

  // The rest are for outside a Scope.

  // After an empty place was filled by an item with this ticket.
  void enrol(Place place, std::uint8_t ticket);
  // Evicts any but `spared` until the budget is kept, or nearly so, or `most_bytes` have gone.
  void make_room(std::size_t most_bytes, Place spared, Moment now);
  // After an allocation has failed: evicts until the budget is kept.
  void make_all_room(Place spared, Moment now);

 private:
  using Map = ConcurrentMap<Place, Member<Item>>;

  // Calls `removes(Place, Item*)` in a Scope for the head of the line, unless that is stale, and
  // sends it to the back if that is false. False if the line is empty.
  bool advance_hand(const auto& removes);
  void evict(std::size_t most_bytes, std::size_t most_passed, Place spared, Moment now);
  // Removes expired and flushed items, wherever they are in the line. Returns their bytes.
  std::size_t reclaim(std::size_t wanted_bytes, Moment now);

  Root<Map> map_;
  Budget budget_;
  Line line_;
  Counters& counters_;
  const bool evicts_;
  std::atomic<bool> has_had_lifetimes_{false};
  // Relaxed: they publish nothing, and a race on the cursor only repeats a step.
  std::atomic<std::uint8_t> next_ticket_{0};
  std::atomic<std::uint64_t> reclaim_cursor_{0};
  std::atomic<int> patience_{0};
};

}  // namespace tandem::cached
