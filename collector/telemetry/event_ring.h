#pragma once

// The newest events of some kind. Any thread may write or read, and none waits for another: each
// place is a sequence lock that a writer gives up on if it is taken, and that a reader passes over.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "collector/support/counter.h"

namespace tandem::detail {

// All zero is an empty ring. An Event has no padding.
template <class Event, std::size_t kSize>
class EventRing {
 public:
  using Ticket = std::size_t;  // never 0

  Ticket add(const Event& event) {
    const Ticket ticket = tickets_.add();
    write(places_[ticket % kSize], event);
    return ticket;
  }

  // Adds the event anew if its place has gone to another.
  Ticket replace(Ticket ticket, const Event& event) {
    if (tickets_.get() - ticket >= kSize) return add(event);
    write(places_[ticket % kSize], event);
    return ticket;
  }

  // In no order. It leaves out an event that is being written.
  [[nodiscard]] std::vector<Event> read() const {
    std::vector<Event> events;
    for (const Place& place : places_) {
      // Acquire, to see the words of this version or a later one.
      const std::uint64_t version = place.version.load(std::memory_order_acquire);
      if (version == 0 || version % 2 != 0) continue;
      Words words{};
      for (std::size_t index = 0; index < words.size(); ++index) {
        // Acquire: after a word of a later version, the check below sees that version begun.
        words[index] = place.words[index].load(std::memory_order_acquire);
      }
      if (place.version.load(std::memory_order_relaxed) == version) {
        events.push_back(std::bit_cast<Event>(words));
      }
    }
    return events;
  }

 private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): an Event may be one word
  static constexpr std::size_t kWords = sizeof(Event) / sizeof(std::uint64_t);
  using Words = std::array<std::uint64_t, kWords>;

  struct Place {
    std::atomic<std::uint64_t> version;  // odd during a write
    std::array<std::atomic<std::uint64_t>, kWords> words;
  };

  static void write(Place& place, const Event& event) {
    std::uint64_t version = place.version.load(std::memory_order_relaxed) & ~std::uint64_t{1};
    // Acquire puts these words after the last writer's. Two writers meet only if one has been
    // preempted for a whole turn of the ring, and then one event is lost.
    if (!place.version.compare_exchange_strong(version, version + 1, std::memory_order_acquire)) {
      return;
    }
    const auto words = std::bit_cast<Words>(event);
    // Each release pairs with an acquire in read().
    for (std::size_t index = 0; index < words.size(); ++index) {
      place.words[index].store(words[index], std::memory_order_release);
    }
    place.version.store(version + 2, std::memory_order_release);
  }

  Counter tickets_;
  std::array<Place, kSize> places_{};
};

}  // namespace tandem::detail
