#include "collector/pacing/ledger.h"

#include <algorithm>

#include "tandem/abi/layout.h"

namespace tandem::detail {
namespace {

// With each Scope that takes less, a forecast loses a sixteenth and this much. So a large Scope is
// remembered for dozens of small ones, and the mere refill of a buffer for a few.
constexpr std::size_t kForgottenBytes = std::size_t{32} << 10;

// While memory is plentiful, a smaller forecast is not worth the two atomic operations of a
// promise.
constexpr std::size_t kSmallestForecast = std::size_t{8} << 10;

// A thread hides a whole region while it carves the smallest piece from it. If it sleeps there, the
// next thread takes another, and so a crowd can take a region each. That can happen twice in one
// allocation, since a large array has a head and a body.
constexpr std::size_t kHiddenBytes = 2 * kRegionBytes;

// The main source is the winner of a running vote, which any source with over half of the bytes
// wins. Holes that a Scope hardly uses must not get it admitted.
void note_source(Account& account, std::size_t bytes, Source source, bool is_low) {
  Sources& sources = account.sources;
  if (source == sources.main) {
    account.main_lead += bytes;
  } else if (bytes >= account.main_lead) {
    sources.main = source;
    account.main_lead = bytes - account.main_lead;
  } else {
    account.main_lead -= bytes;
  }
  if (account.unpaid_bytes == 0) {
    sources.shortest = is_low ? source : sources.main;
  } else if (is_low && source.hole_bytes() < sources.shortest.hole_bytes()) {
    sources.shortest = source;
  }
}

}  // namespace

void Ledger::set_terms(const Terms& terms) {
  room_.set(terms.room_bytes);
  paced_.set(terms.paced_bytes);
  floor_.set(terms.floor_bytes);
  kept_.set(terms.kept_bytes);
  cycle_time_.store(terms.cycle_time, std::memory_order_relaxed);
}

std::size_t Ledger::spare_bytes(const Sources& sources) const {
  return saturating_subtract(free_bytes(sources), promised_.get() + held_back_.get());
}

// Some of the room is in holes that a request cannot use, and no wait would change that. So its
// limits shrink with the part that it can use.
std::size_t Ledger::share_of(const Counter& limit, const Sources& sources) const {
  const std::size_t room = std::max<std::size_t>(room_.get(), 1);
  const std::size_t foreign = saturating_subtract(hole_bytes_(), sources.hole_bytes());
  return static_cast<std::size_t>(static_cast<double>(limit.get()) *
                                  static_cast<double>(saturating_subtract(room, foreign)) /
                                  static_cast<double>(room));
}

// The first test is cheap, and mostly enough.
bool Ledger::is_low(const Sources& sources) const {
  const std::size_t spare = spare_bytes(sources);
  return spare <= paced_.get() && spare <= share_of(paced_, sources);
}

// A request that takes most of the room may have the floor too, or it could never be met.
std::size_t Ledger::needed_for(const Request& request) const {
  const std::size_t most = std::max(request.least_bytes, room_.get() / 6 * 5);
  return std::min(request.bytes + share_of(floor_, request.sources), most);
}

bool Ledger::charge(Account& account, std::size_t bytes, Source source) {
  account.is_active = true;
  account.scope_bytes += bytes;
  account.overdue_bytes += bytes;
  withdraw_promise(account, bytes);
  account.pass_bytes = saturating_subtract(account.pass_bytes, bytes);
  const bool owes = account.pass_bytes == 0 && is_low(source);
  note_source(account, bytes, source, owes);
  if (owes) account.unpaid_bytes += bytes;
  // At once, because a crowd of new threads may enter before this Scope has ended.
  if (owes && !account.has_history) first_scope_.raise_to(account.scope_bytes);
  return owes;
}

void Ledger::charge_failure(Account& account, std::size_t bytes, Source source) {
  account.is_active = true;
  account.expected_bytes = std::max(account.expected_bytes, account.scope_bytes + bytes);
  account.pass_bytes = saturating_subtract(account.pass_bytes, bytes);
  account.has_failed = account.pass_bytes == 0;
  account.sources.shortest = source;
}

// At this pace, what is spare above the floor would last for one more cycle. The pace falls with
// it, so it lasts however late the cycle is.
arch::Time Ledger::take_turn(Account& account, arch::Time now) {
  const std::size_t unpaid = std::exchange(account.unpaid_bytes, 0);
  if (unpaid == 0 || !is_low(account.sources)) return now;
  const std::size_t above_floor =
      saturating_subtract(spare_bytes(account.sources), share_of(floor_, account.sources));
  const auto delay = std::chrono::duration_cast<arch::Duration>(
      cycle_time_.load(std::memory_order_relaxed) * static_cast<double>(unpaid) /
      static_cast<double>(std::max(above_floor, unpaid)));
  arch::Time last = next_turn_.load(std::memory_order_relaxed);
  arch::Time turn;
  do {
    // The time since the last turn counts, so a thread that is slower than the pace never waits.
    turn = std::clamp(last + delay, now, now + kLongestTurn);
  } while (!next_turn_.compare_exchange_weak(last, turn, std::memory_order_relaxed));
  return turn;
}

// Whether `bytes` are free beyond what other Scopes count on. Mostly the pool alone has that much,
// and no holes need counting.
bool Ledger::leaves_free(const Account& account, const Request& request, std::size_t bytes,
                         std::size_t own_promise) const {
  bytes += promised_.get() - own_promise;
  if (request.is_forecast()) bytes += (carvers_.get() - (account.is_carver ? 1 : 0)) * kHiddenBytes;
  const std::size_t pool = pool_bytes_();
  return pool >= bytes || pool + request.sources.hole_bytes() >= bytes;
}

void Ledger::set_carver(Account& account, bool is_carver) {
  if (std::exchange(account.is_carver, is_carver) == is_carver) return;
  if (is_carver) {
    carvers_.add();
  } else {
    carvers_.subtract(1);
  }
}

void Ledger::promise(Account& account, const Request& request) {
  promised_.add(request.bytes);
  account.promised_bytes += request.bytes;
  account.is_active = true;
  if (request.is_forecast()) set_carver(account, true);
}

bool Ledger::try_promise(Account& account, const Request& request) {
  std::size_t needed = request.bytes + floor_.get();
  const auto fits = [&](std::size_t debit) {
    return leaves_free(account, request, needed + held_back_.get(), debit);
  };
  // It looks first, since even a debit that is soon taken back could make another thread wait.
  if (!fits(0)) {
    needed = needed_for(request);
    if (!fits(0)) return false;
  }
  const std::size_t bytes = std::min(request.bytes, needed);
  promise(account, {bytes, request.sources, request.least_bytes});
  // Only a count made after the debit holds. Before it, this thread may sleep while others turn
  // their promises into allocations, which would then be in neither figure. Relaxed order can still
  // hide a debit or an allocation that is being made at this instant, and the floor covers that.
  if (fits(bytes)) return true;
  withdraw_promise(account, bytes);
  if (request.is_forecast()) set_carver(account, false);
  return false;
}

void Ledger::settle(Account& account) {
  withdraw_promise(account, SIZE_MAX);
  set_carver(account, false);
  const std::size_t taken = std::exchange(account.scope_bytes, 0);
  account.overdue_bytes = account.main_lead = 0;
  largest_scope_.raise_to(taken);
  const bool owes = account.unpaid_bytes != 0 || account.has_failed;
  if (taken != 0 && !std::exchange(account.has_history, true) && !is_low(account.sources)) {
    first_scope_.set(0);
  }

  const std::size_t forgotten =
      account.has_failed ? 0 : (account.expected_bytes / 16) + kForgottenBytes;
  account.expected_bytes = std::max(taken, saturating_subtract(account.expected_bytes, forgotten));
  account.is_active = owes || account.expected_bytes >= kSmallestForecast;
  if (!account.is_active) account.expected_bytes = 0;
}

std::size_t Ledger::take_largest_scope() {
  const std::size_t bytes = largest_scope_.get();
  largest_scope_.set(0);
  return bytes;
}

}  // namespace tandem::detail
