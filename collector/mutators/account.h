#pragma once

// One thread's entry in the ledger of memory (pacing/ledger.h). Only that thread uses it, except
// while it is asleep in the waiting line.

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace tandem::detail {

// Where a request looks for room besides the pool: in the holes of one space, or of one size in it.
// It holds no pointer to the space, since an Account outlives its Heap.
struct Source {
  [[nodiscard]] std::size_t hole_bytes() const { return count != nullptr ? count(which) : 0; }
  bool operator==(const Source&) const = default;

  std::size_t (*count)(std::size_t which) = nullptr;
  std::size_t which = 0;
};

// A Scope may use several sources, and needs room in each. Two of them stand for all. Which has the
// fewer holes is asked afresh each time, since that changes as other threads allocate.
struct Sources {
  constexpr Sources() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a single request has just one
  constexpr Sources(Source only) : main(only), shortest(only) {}

  [[nodiscard]] std::size_t hole_bytes() const {
    return main == shortest ? main.hole_bytes()
                            : std::min(main.hole_bytes(), shortest.hole_bytes());
  }

  Source main;      // the one that most of its bytes came from
  Source shortest;  // of those that were low; if none was, the main one
};

struct Account {
  // Whether a Scope's entry and exit have anything to do here. Mostly they have not.
  bool is_active = false;
  bool has_history = false;  // a Scope has ended, so `expected_bytes` means something
  bool has_failed = false;   // an allocation has failed since the thread was last admitted
  bool is_carver = false;    // the present Scope was admitted on a forecast
  std::uint32_t heap = 0;    // the number of the Heap that the rest is about

  std::size_t scope_bytes = 0;     // taken in the present Scope
  std::size_t overdue_bytes = 0;   // those of them taken since the Scope was asked to renew itself
  std::size_t expected_bytes = 0;  // what the next Scope may well take
  std::size_t promised_bytes = 0;  // debited for the present Scope, and not taken yet
  std::size_t unpaid_bytes = 0;    // taken while memory was low, and not yet waited for
  std::size_t pass_bytes = 0;      // may be taken with no wait, to let go of a lock
  Sources sources = {};            // that the next Scope is judged by
  std::size_t main_lead = 0;       // by how many bytes the main source is ahead of the others
};

}  // namespace tandem::detail
