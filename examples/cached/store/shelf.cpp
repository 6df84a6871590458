#include "examples/cached/store/shelf.h"

#include <tandem/make.h>
#include <tandem/scope.h>

#include <algorithm>

namespace tandem::cached {
namespace {

// No eviction costs a whole lap. After passing this many items in a row the hand leaves the rest to
// later stores, or takes the next item if the budget is overdrawn.
constexpr std::size_t kMostPassed = 64;

// A search for dead items gives up after this many steps in a row that find none. It is patient
// while searches succeed, so a cache whose items outlive their stay pays next to nothing.
constexpr int kLeastPatience = 2;
constexpr int kMostPatience = 32;

}  // namespace

Shelf::Shelf(std::size_t most_bytes, Counters& counters, bool evicts)
    : budget_(most_bytes), counters_(counters), evicts_(evicts) {
  const Scope scope;
  map_ = make<Map>();
}

bool Shelf::swap(Place place, Item* old, Item* fresh) {
  if (fresh != nullptr) {
    if (fresh->label().expires != kNever && !has_had_lifetimes_) has_had_lifetimes_ = true;
    fresh->set_ticket(old != nullptr ? old->ticket()
                                     : next_ticket_.fetch_add(1, std::memory_order_relaxed));
  }
  const bool swapped = old == nullptr     ? map_->insert(place, fresh)
                       : fresh == nullptr ? map_->erase(place, old)
                                          : map_->replace(place, old, fresh);
  if (swapped && old != nullptr) budget_.remove(old->footprint());
  if (swapped && fresh != nullptr) budget_.add(fresh->footprint());
  return swapped;
}

bool Shelf::try_remove(Place place, Item* item, Event event) {
  if (!swap(place, item, nullptr)) return false;
  counters_.add(event);
  return true;
}

bool Shelf::advance_hand(const auto& removes) {
  const std::optional<Line::Entry> entry = line_.pop();
  if (!entry) return false;
  {
    const Scope scope(no_wait);
    Item* item = at(entry->place);
    if (item == nullptr || item->ticket() != entry->ticket || removes(entry->place, item))
      return true;
  }
  line_.push(*entry);
  return true;
}

void Shelf::enrol(Place place, std::uint8_t ticket) {
  line_.push({place & Line::kPlaceMask, ticket});
  // Keys that come and go with no eviction must not lengthen the line for ever.
  for (int i = 0; i < 4 && line_.size() > (2 * budget_.items()) + 1024; ++i) {
    advance_hand([](Place, Item*) { return false; });
  }
}

void Shelf::make_room(std::size_t most_bytes, Place spared, Moment now) {
  evict(most_bytes, kMostPassed, spared, now);
}

// Its caller is about to wait for a cycle, beside which a lap is short.
void Shelf::make_all_room(Place spared, Moment now) {
  evict(SIZE_MAX, kMostPassed + line_.size(), spared, now);
}

void Shelf::evict(std::size_t most_bytes, std::size_t most_passed, Place spared, Moment now) {
  // What others add meanwhile is not ours to pay for, or they could keep us here for ever.
  std::size_t owed = std::min(budget_.excess(), most_bytes);
  if (owed == 0) return;
  if (has_had_lifetimes_) owed -= std::min(owed, reclaim(owed, now));
  std::size_t passed = 0;
  const auto evicts = [&](Place place, Item* item) {
    const bool is_alive = item->is_alive(now);
    const bool stays =
        is_alive && (!evicts_ || place == spared || (item->credit() > 0 && passed < most_passed));
    if (stays || !try_remove(place, item, is_alive ? Event::evictions : Event::reclaimed)) {
      item->add_credit(-1);
      ++passed;
      return false;
    }
    owed -= std::min(owed, item->footprint());
    passed = 0;
    return true;
  };
  while (owed != 0 && budget_.excess() != 0 && advance_hand(evicts)) {
    const bool can_wait = most_bytes != SIZE_MAX && !budget_.is_overdrawn();
    // Twice as many are passed only if `spared` is all that is left.
    if (passed >= (can_wait ? most_passed : 2 * most_passed)) return;
  }
}

// Dead items would otherwise take up room until the hand came.
std::size_t Shelf::reclaim(std::size_t wanted_bytes, Moment now) {
  const int patience = std::max(patience_.load(std::memory_order_relaxed), kLeastPatience);
  std::uint64_t cursor = reclaim_cursor_.load(std::memory_order_relaxed);
  std::size_t freed = 0;
  for (int vain_steps = 0; freed < wanted_bytes && vain_steps++ < patience;) {
    const Scope scope(no_wait);
    cursor = map_->scan(cursor, [&](const Map::value_type& entry) {
      Item* item = entry.second.get();
      if (item->is_alive(now) || !try_remove(entry.first, item, Event::reclaimed)) return;
      freed += item->footprint();
      vain_steps = 0;
    });
  }
  reclaim_cursor_.store(cursor, std::memory_order_relaxed);
  patience_.store(freed != 0 ? kMostPatience : patience / 2, std::memory_order_relaxed);
  return freed;
}

}  // namespace tandem::cached
