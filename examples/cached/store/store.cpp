#include "examples/cached/store/store.h"

#include <tandem/scope.h>

#include <new>
#include <string>
#include <utility>

#include "examples/cached/store/decimal.h"

namespace tandem::cached {
namespace {

// A cycle frees what was evicted, but the regions that it evacuates come back only in the next.
constexpr int kMostRetries = 4;

bool joins(Mode mode) { return mode == Mode::append || mode == Mode::prepend; }

// Why `change` cannot be made to a key that has this item; Outcome::stored if it can.
Outcome obstacle(const Change& change, const Item* live) {
  if (change.mode == Mode::set) return Outcome::stored;
  if (change.mode == Mode::add) return live == nullptr ? Outcome::stored : Outcome::not_stored;
  if (live == nullptr) return change.mode == Mode::cas ? Outcome::not_found : Outcome::not_stored;
  if (change.mode == Mode::replace || (joins(change.mode) && change.cas == 0)) {
    return Outcome::stored;
  }
  const std::uint64_t cas = live->label().cas;
  const bool is_older = change.cas != 0 && change.cas < cas;
  return change.cas == cas || (change.accepts_stale && is_older) ? Outcome::stored
                                                                 : Outcome::exists;
}

bool wins(const Lookup& lookup, const Label& label, Moment now) {
  if (!lookup.may_win || label.is_won) return false;
  return label.is_stale ||
         (lookup.recache.value_or(0) != 0 && label.expires < now.end_of(*lookup.recache));
}

Label new_label(std::uint64_t cas, Lifetime lifetime, Moment now) {
  return {cas, 0, now.end_of(lifetime), now.flushes, now.time};
}

Label touched(Label label, std::optional<Lifetime> lifetime, Moment now) {
  if (lifetime) label.expires = now.end_of(*lifetime);
  return label;
}

}  // namespace

Store::Store(Heap& heap, Counters& counters, Limits limits, Clock clock)
    : heap_(heap),
      counters_(counters),
      max_value_bytes_(limits.max_value_bytes),
      calendar_(std::move(clock)),
      strain_(heap),
      shelf_(heap.stats().max_heap_bytes / 100 * limits.fill_percent, counters, limits.evicts) {}

std::optional<Outcome> Store::try_only_reading(const Lookup& lookup, const Reader& read) {
  const Moment now = calendar_.now();
  const Place place = place_of(lookup.key);
  const Scope scope(no_wait);
  Item* item = shelf_.at(place);
  if (item != nullptr && item->key() == lookup.key) {
    if (item->is_alive(now)) {
      const Label label = item->label();
      if (lookup.touch || wins(lookup, label, now)) return std::nullopt;
      if (read) read({*item, now.time, label.expires});
      if (lookup.is_use) {
        item->add_credit(1);
        item->note_read(now.time);
      }
      return Outcome::stored;
    }
    shelf_.try_remove(place, item, Event::reclaimed);
  }
  return lookup.create ? std::nullopt : std::optional(Outcome::not_found);
}

std::optional<Outcome> Store::attempt(std::string_view key, Place place, const auto& decide,
                                      const Reader& read, std::optional<std::uint8_t>& ticket) {
  const Scope scope;
  const Moment now = calendar_.now();
  Item* old = shelf_.at(place);
  const bool is_live = old != nullptr && old->key() == key && old->is_alive(now);
  Decision decision{};
  try {
    decision = decide(is_live ? old : nullptr, now);
    if (decision.outcome != Outcome::stored) return decision.outcome;
    const bool grows = old == nullptr || decision.fresh->footprint() > old->footprint();
    if (grows && shelf_.is_full()) return Outcome::no_memory;
    if (is_live) decision.fresh->add_credit(old->credit() + 1);
    if (!shelf_.swap(place, old, decision.fresh)) return std::nullopt;
  } catch (const std::bad_alloc&) {
    return Outcome::no_memory;
  }
  Item& fresh = *decision.fresh;
  const bool has_won = fresh.label().is_won && !(is_live && old->label().is_won);
  if (read) read({fresh, now.time, (is_live ? *old : fresh).label().expires, !is_live, has_won});
  if (decision.is_read) fresh.note_read(now.time);
  if (old == nullptr) ticket = fresh.ticket();
  return Outcome::stored;
}

Outcome Store::update(std::string_view key, std::size_t bytes, const auto& decide,
                      const Reader& read) {
  const Place place = place_of(key);
  // A lowered limit is reached over many stores, each paying in proportion to its size.
  const auto make_room = [&] {
    shelf_.make_room((3 * bytes) + Item::kLargestInlineValue, place, calendar_.now());
  };
  if (shelf_.is_full()) make_room();
  for (int retries = 0;; ++retries) {
    std::optional<Outcome> outcome;
    std::optional<std::uint8_t> ticket;
    while (!outcome) outcome = attempt(key, place, decide, read, ticket);
    if (ticket) shelf_.enrol(place, *ticket);
    if (outcome == Outcome::stored) {
      if (strain_.has_grown_after_storing(bytes)) shelf_.budget().yield_to_collector();
      make_room();
    }
    if (outcome != Outcome::no_memory) return *outcome;
    if (retries == kMostRetries || shelf_.is_full()) break;
    counters_.add(Event::allocation_retries);
    shelf_.budget().yield_to_request(retries);
    shelf_.make_all_room(place, calendar_.now());
    retries < kMostRetries / 2 ? heap_.collect() : heap_.compact();
  }
  counters_.add(Event::store_no_memory);
  return Outcome::no_memory;
}

Outcome Store::fetch(const Lookup& lookup, const Reader& read) {
  if (const auto outcome = try_only_reading(lookup, read)) return *outcome;
  const auto decide = [&](const Item* live, Moment now) -> Decision {
    if (live == nullptr && !lookup.create) return {Outcome::not_found};
    Label label = live != nullptr ? live->label() : new_label(next_cas(), *lookup.create, now);
    if (live == nullptr || wins(lookup, label, now)) label.is_won = true;
    label = touched(label, lookup.touch, now);
    return {Outcome::stored,
            live != nullptr ? live->relabelled(label) : Item::make(lookup.key, label, ""),
            lookup.is_use};
  };
  return update(lookup.key, 0, decide, read);
}

Outcome Store::write(const Change& change, std::string_view value, const Reader& read) {
  const auto decide = [&](const Item* live, Moment now) -> Decision {
    if (const Outcome refusal = obstacle(change, live); refusal != Outcome::stored) {
      return {refusal};
    }
    Label label = new_label(next_cas(), change.lifetime, now);
    if (joins(change.mode)) {
      if (live->size() + value.size() > max_value_bytes_) return {Outcome::not_stored};
      label.flags = live->label().flags;
      label.expires = live->label().expires;
      return {Outcome::stored, live->with_value([&](std::string_view old) {
                return change.mode == Mode::append ? Item::make(change.key, label, old, value)
                                                   : Item::make(change.key, label, value, old);
              })};
    }
    label.flags = change.flags;
    if (change.mode == Mode::cas && change.cas != live->label().cas) {
      label.is_stale = true;
      label.is_won = live->label().is_won;
      label.expires = live->label().expires;
    }
    return {Outcome::stored, Item::make(change.key, label, value)};
  };
  const Outcome outcome = update(change.key, value.size(), decide, read);
  // A set that fails must not leave the old value to be read.
  if (outcome == Outcome::no_memory && change.mode == Mode::set) erase({change.key});
  return outcome;
}

Outcome Store::count(const Count& count, const Reader& read) {
  const auto decide = [&](const Item* live, Moment now) -> Decision {
    if (live == nullptr) {
      if (!count.create) return {Outcome::not_found};
      const Label label = new_label(next_cas(), count.touch.value_or(*count.create), now);
      return {Outcome::stored, Item::make(count.key, label, std::to_string(count.initial))};
    }
    if (live->size() == 0) return {Outcome::not_a_number};
    Label label = touched(live->label(), count.touch, now);
    if (count.cas != 0 && count.cas != label.cas) return {Outcome::exists};
    const auto old = live->with_value(parse_decimal<std::uint64_t>);
    if (!old) return {Outcome::not_a_number};
    std::string digits =
        std::to_string(count.direction == Direction::up ? *old + count.amount
                                                        : *old - std::min(*old, count.amount));
    // As in memcached, a value never gets shorter.
    digits.resize(std::max(digits.size(), live->size()), ' ');
    label.cas = next_cas();
    label.last_used = now.time;
    return {Outcome::stored, Item::make(count.key, label, digits)};
  };
  return update(count.key, 0, decide, read);
}

Outcome Store::erase(const Removal& removal) {
  const auto has_changed = [&](const Item& live) {
    return removal.cas && *removal.cas != live.label().cas;
  };
  if (removal.only_marks) {
    return update(removal.key, 0, [&](const Item* live, Moment now) -> Decision {
      if (live == nullptr) return {Outcome::not_found};
      if (has_changed(*live)) return {Outcome::exists};
      Label label = touched(live->label(), removal.touch, now);
      label.cas = next_cas();
      label.is_stale = true;
      label.is_won = false;
      return {Outcome::stored, live->relabelled(label)};
    });
  }
  const Place place = place_of(removal.key);
  const Scope scope(no_wait);
  for (;;) {
    Item* item = shelf_.at(place);
    if (item == nullptr || item->key() != removal.key) return Outcome::not_found;
    const bool is_alive = item->is_alive(calendar_.now());
    if (is_alive && has_changed(*item)) return Outcome::exists;
    if (shelf_.swap(place, item, nullptr)) return is_alive ? Outcome::stored : Outcome::not_found;
  }
}

}  // namespace tandem::cached
