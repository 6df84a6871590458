#pragma once

// The ledger decides whether a request for memory fits. Each byte of the cap is allocated, free or
// the collector's, and the pool counts those. The ledger counts how many of the free ones are
// promised to Scopes that are open, and keeps a floor under the rest for what nobody foresaw.
// It is lock-free and reads no clock. All is relaxed, since it only decides who waits.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <utility>

#include "arch/linux/clock.h"
#include "collector/mutators/account.h"
#include "collector/support/counter.h"

namespace tandem::detail {

// No wait that only keeps a thread to the pace is longer.
inline constexpr arch::Duration kLongestTurn = std::chrono::milliseconds(50);
// Work that makes no progress for this long has stalled, unless the user has asked for longer
// waits.
inline constexpr arch::Duration kUsualPatience = std::chrono::seconds(1);

class Ledger {
 public:
  // The pacer's.
  struct Terms {
    std::size_t room_bytes = 0;   // what would be free if all garbage were gone
    std::size_t paced_bytes = 0;  // with less than this to spare, threads keep to a pace
    std::size_t floor_bytes = 0;  // no promise takes this part of that
    std::size_t kept_bytes = 0;   // nor do the collector's copies take this part of the floor
    arch::Duration cycle_time{};
  };

  struct Request {
    [[nodiscard]] bool is_forecast() const { return least_bytes == 0; }

    std::size_t bytes = 0;
    Sources sources = {};
    std::size_t least_bytes = 0;  // less is of no use; 0 if `bytes` is only a forecast
  };

  // The two functions count the free bytes in the pool, and those in the holes of all spaces.
  Ledger(std::function<std::size_t()> pool_bytes, std::function<std::size_t()> hole_bytes)
      : pool_bytes_(std::move(pool_bytes)), hole_bytes_(std::move(hole_bytes)) {}

  void set_terms(const Terms& terms);

  // The thread has taken `bytes`. Returns true if memory is low, so that it owes a wait.
  bool charge(Account& account, std::size_t bytes, Source source);
  void charge_failure(Account& account, std::size_t bytes, Source source);

  // What the thread's next Scope may well take. A new thread is judged by the last new ones, if
  // memory was low then; otherwise a crowd of new threads could all come in unasked.
  [[nodiscard]] Request forecast(const Account& account) const {
    return {account.has_history ? account.expected_bytes : first_scope_.get(), account.sources};
  }

  // When the thread may go on, if all threads together are to keep to the pace. This pays its debt.
  arch::Time take_turn(Account& account, arch::Time now);
  void restart_pace() { next_turn_.store({}, std::memory_order_relaxed); }

  // Debits the request until settle().
  void promise(Account& account, const Request& request);
  // The same, if it fits above the floor, beside all that is promised and held back.
  bool try_promise(Account& account, const Request& request);

  // Whether the request could have `bytes` beside what others count on, if it may take the floor.
  [[nodiscard]] bool fits_with_floor(const Account& account, const Request& request,
                                     std::size_t bytes) const {
    return leaves_free(account, request, bytes, account.promised_bytes);
  }

  void withdraw_promise(Account& account, std::size_t most_bytes) {
    const std::size_t bytes = std::min(account.promised_bytes, most_bytes);
    if (bytes == 0) return;
    account.promised_bytes -= bytes;
    promised_.subtract(bytes);
  }

  // At the end of a Scope. Withdraws what is left of the promise, and forecasts the next Scope.
  void settle(Account& account);

  // Keeps memory from all requests, so that it gathers for a large one.
  void hold_back(std::size_t bytes) { held_back_.set(bytes); }

  [[nodiscard]] std::size_t free_bytes(const Sources& sources) const {
    return pool_bytes_() + sources.hole_bytes();
  }
  [[nodiscard]] bool is_low(const Sources& sources) const;
  [[nodiscard]] bool is_low_everywhere() const {
    return pool_bytes_() + hole_bytes_() < paced_.get();
  }
  // What must be free for the request, if nothing were promised.
  [[nodiscard]] std::size_t needed_for(const Request& request) const;

  [[nodiscard]] std::size_t room_bytes() const { return room_.get(); }
  [[nodiscard]] std::size_t kept_bytes() const { return kept_.get(); }
  [[nodiscard]] std::size_t promised_bytes() const { return promised_.get(); }

  // The most that one Scope has taken since the last call.
  std::size_t take_largest_scope();

 private:
  [[nodiscard]] bool leaves_free(const Account& account, const Request& request, std::size_t bytes,
                                 std::size_t own_promise) const;
  void set_carver(Account& account, bool is_carver);
  [[nodiscard]] std::size_t spare_bytes(const Sources& sources) const;
  [[nodiscard]] std::size_t share_of(const Counter& limit, const Sources& sources) const;

  const std::function<std::size_t()> pool_bytes_;
  const std::function<std::size_t()> hole_bytes_;
  Counter room_;
  Counter paced_;
  Counter floor_;
  Counter kept_;
  std::atomic<arch::Duration> cycle_time_{};
  Counter promised_;
  Counter carvers_;  // open Scopes that were admitted on a forecast
  Counter held_back_;
  Counter largest_scope_;
  Counter first_scope_;  // what a new thread is expected to take
  std::atomic<arch::Time> next_turn_{};
};

}  // namespace tandem::detail
