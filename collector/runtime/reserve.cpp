// Scope(reserve(bytes)). An ordinary Scope has only the ledger's promise, which a thread that never
// waits can break. A reserve has regions of the pool, which nobody else can take.

#include <algorithm>

#include "collector/runtime/no_room.h"
#include "collector/runtime/runtime.h"
#include "tandem/abi/allocation.h"

namespace tandem::detail {
namespace {

// A size class or a body's lines round an object up by a quarter at most.
std::size_t least_regions_for(std::size_t bytes) {
  return divide_up(bytes + (bytes / 4), kRegionBytes) + 1;
}

// Headers and handles can double small objects, and each kind of memory that the Scope uses may
// begin a region: every size class up to `bytes`, two spaces of buffers, and three tiers of bodies.
std::size_t ample_regions_for(std::size_t bytes) {
  constexpr std::size_t kOtherKinds = 5;
  const std::size_t size_classes = size_class_for(cell_bytes_for(bytes), kGranuleBytes) + 1;
  return divide_up(2 * bytes, kRegionBytes) + std::min(size_classes, kSizeClasses) + kOtherKinds;
}

// A Scope directly inside a LongScope can wait, since it has only just begun.
bool wait_for_reserve(RoomWait& wait) {
  if (this_thread.scope_depth == 1) return wait.wait();
  if (this_thread.scope_depth > 2 || !this_thread.is_in_long_scope) return false;
  struct OutsideInnerScope {
    OutsideInnerScope() { --this_thread.scope_depth; }
    OutsideInnerScope(const OutsideInnerScope&) = delete;
    OutsideInnerScope& operator=(const OutsideInnerScope&) = delete;
    ~OutsideInnerScope() { ++this_thread.scope_depth; }
  };
  const OutsideInnerScope outside;
  return wait.wait();
}

// The promise keeps it from taking what other Scopes count on. It may have come with a wait.
bool try_set_aside(Mechanisms& parts, const Ledger::Request& request, bool may_take_floor) {
  Ledger& ledger = parts.governor.ledger;
  Account& account = parts.governor.admission.account_of(*this_thread.mutator);
  const bool is_promised =
      account.promised_bytes >= request.bytes || ledger.try_promise(account, request);
  const bool may_take =
      is_promised || (may_take_floor && ledger.fits_with_floor(account, request, request.bytes));
  const bool is_set_aside = may_take && parts.pool.set_aside(request.bytes / kRegionBytes);
  if (is_promised) ledger.withdraw_promise(account, request.bytes);
  return is_set_aside;
}

}  // namespace

std::size_t begin_reserve(std::size_t bytes) {
  Mechanisms& parts = Runtime::current().parts;
  const auto refuse = [bytes] {
    note_refusal(bytes);
    throw_heap_is_full();
  };
  if (bytes > parts.pool.capacity_bytes()) refuse();
  const std::size_t enclosing = RegionPool::own_reserve();
  const std::size_t least = saturating_subtract(least_regions_for(bytes), enclosing);
  if (least == 0) return 0;
  const std::size_t ample = saturating_subtract(ample_regions_for(bytes), enclosing);
  // A wait may show that there is less room than there seemed to be.
  const auto wanted = [&] {
    const std::size_t half_room = parts.governor.ledger.room_bytes() / 2 / kRegionBytes;
    const std::size_t regions = std::max(least, std::min(ample, half_room));
    return Ledger::Request{regions * kRegionBytes, {}, least * kRegionBytes};
  };
  RoomWait wait(wanted(), WaitCause::reserve);
  for (bool is_last_try = false;; is_last_try = !wait_for_reserve(wait)) {
    const Ledger::Request request = wanted();
    if (try_set_aside(parts, request, is_last_try)) return request.bytes / kRegionBytes;
    if (is_last_try) refuse();
  }
}

void end_reserve(std::size_t regions) noexcept {
  if (this_thread.scope_depth != 0) {
    Runtime::current().parts.pool.give_back(regions);
  } else {
    RegionPool::forget_own_reserve();  // a renewal has found that the Heap has gone
  }
}

}  // namespace tandem::detail
