#pragma once

#include <tandem/heap.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "examples/cached/store/calendar.h"
#include "examples/cached/store/change.h"
#include "examples/cached/store/shelf.h"
#include "examples/cached/store/strain.h"

namespace tandem::cached {

// The item that an operation found or left. It is good only during the call that it is passed to.
struct Found {
  // -1 for never.
  [[nodiscard]] std::int64_t seconds_until(UnixTime expiry) const {
    return expiry == kNever ? -1 : std::int64_t{expiry - std::min(expiry, now)};
  }
  [[nodiscard]] UnixTime idle_seconds() const {
    return now - std::min(now, item.label().last_used);
  }
  // After a count: the number, without its padding.
  [[nodiscard]] std::string digits() const {
    return item.with_value(
        [](std::string_view value) { return std::string(value.substr(0, value.find(' '))); });
  }

  const Item& item;
  UnixTime now;
  UnixTime former_expiry;  // Before the operation; for a new item, its own.
  bool is_new = false;
  bool has_won = false;
};

// memcached's operations, each atomic, for any number of threads. Call them outside a Scope.
class Store {
 public:
  struct Limits {
    std::size_t max_value_bytes;
    std::size_t fill_percent;
    bool evicts;
  };
  // Is called once, in a Scope, if the operation succeeds.
  using Reader = std::function<void(const Found&)>;

  Store(Heap& heap, Counters& counters, Limits limits, Clock clock);

  // These give Outcome::stored if they succeed. One that makes no item never waits.
  Outcome fetch(const Lookup& lookup, const Reader& read = {});
  Outcome write(const Change& change, std::string_view value, const Reader& read = {});
  Outcome count(const Count& count, const Reader& read = {});
  Outcome erase(const Removal& removal);
  void flush(Lifetime delay) { calendar_.flush(delay); }

  [[nodiscard]] UnixTime now() const { return calendar_.time(); }
  [[nodiscard]] const Budget& budget() const { return shelf_.budget(); }
  [[nodiscard]] std::size_t line_length() const { return shelf_.line_length(); }

 private:
  struct Decision {
    Outcome outcome;
    Item* fresh = nullptr;  // With Outcome::stored: the key's new item.
    bool is_read = false;
  };

  // Empty if the lookup has to make an item.
  std::optional<Outcome> try_only_reading(const Lookup& lookup, const Reader& read);

  // Calls `decide(const Item* live, Moment)`, with null if the key has no live item, and again if
  // another thread comes between. `bytes` is about how much the item grows.
  Outcome update(std::string_view key, std::size_t bytes, const auto& decide,
                 const Reader& read = {});
  // Empty if another thread came between. Sets `ticket` if it fills an empty place.
  std::optional<Outcome> attempt(std::string_view key, Place place, const auto& decide,
                                 const Reader& read, std::optional<std::uint8_t>& ticket);
  // Relaxed: the numbers need only differ.
  std::uint64_t next_cas() { return last_cas_.fetch_add(1, std::memory_order_relaxed) + 1; }

  Heap& heap_;
  Counters& counters_;
  const std::size_t max_value_bytes_;
  Calendar calendar_;
  Strain strain_;
  Shelf shelf_;
  std::atomic<std::uint64_t> last_cas_{0};
};

}  // namespace tandem::cached
