#include "collector/evacuate/evacuator.h"

#include <algorithm>
#include <utility>

#include "arch/cpu.h"
#include "collector/heap/identity_hash.h"
#include "collector/mutators/claims.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/handle_pool.h"
#include "collector/spaces/ambiguous_word.h"
#include "collector/support/invariant.h"
#include "collector/telemetry/points.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

// An object that is held in every round is one that every Scope touches. It stays.
constexpr int kRounds = 4;
constexpr std::uint8_t kMostFailedMoves = 6;  // 2^6 cycles

constexpr std::size_t kRegionsDealt = 4;
constexpr std::size_t kBytesWorthSharing = std::size_t{1} << 20;

bool takes_hash_along(Header header) {
  return header.has(Header::kHashed) && !header.has(Header::kHashStored);
}

}  // namespace

void* hold_or_forward(const RegionTable& table, StoredWord word, const Slot* slot) {
  void* const unmoved = pointer_at<void>(static_cast<std::uintptr_t>(word));
  if (!table.contains(word)) return unmoved;
  reach(Point::before_hold);
  const Header header = header_of(table.object_at(word)).hold();
  if (!header.has(Header::kForwarded)) return unmoved;
  void* const moved = moved_reference(word, header);
  reach(Point::before_heal);
  // The copy carries the writes of the Scopes that the last grace period waited for.
  grace_periods.note_scope_entry();
  if (slot != nullptr) {
    sanitizer::release(slot);
    slot->heal(word, moved);
  }
  return moved;
}

template <class Function>
void Evacuator::for_each_unfinished(Function function, BitRange within) {
  const auto if_unfinished = [&](Region& region) {
    if (region.chosen_to_move && region.live_bytes != 0) function(region);
  };
  from_->for_each_region(if_unfinished, within);
}

void Evacuator::evacuate(const CopyingSpace& from, CopyingSpace& to, std::size_t live_bytes,
                         std::size_t reserve_bytes) {
  if (live_bytes == 0) return;
  check_invariant(current_phase.load().step() == Phase::Step::idle, "no-copy-in-trace");
  from_ = &from;
  to_ = &to;
  live_bytes_ = live_bytes;
  reserve_bytes_ = reserve_bytes;
  bytes_left_.set(live_bytes);
  std::ranges::fill(to_spaces_, ToSpace{});
  is_out_of_room_.store(false, std::memory_order_relaxed);

  for_each_unfinished([this](const Region& region) { table_.set_evacuation_flag(region, true); });
  wait_for_holds();
  reach(Point::evacuation_armed);

  for (int round = 1;; ++round) {
    hold_pinned_objects();
    move_unheld_objects();
    if (bytes_left_.get() == 0 || is_out_of_room() || round == kRounds) break;
    clear_holds();
    reach(Point::holds_cleared);
    wait_for_holds();
  }

  for_each_unfinished([this](Region& region) {
    if (is_out_of_room()) return;
    region.failed_moves = std::min<std::uint8_t>(region.failed_moves + 1, kMostFailedMoves);
    region.retry_cycle = pool_.cycle() + (1U << region.failed_moves);
  });
  reach(Point::evacuation_over);
}

// When this returns, every plain pointer into the flagged regions has a hold behind it.
void Evacuator::wait_for_holds() {
  const auto hold_at = [this](std::uintptr_t address) {
    if (!table_.contains(StoredWord{address})) return;
    const Region& region = table_.map().region_at(StoredWord{address});
    if (region.current_space() != from_ || !region.chosen_to_move) return;
    if (const Object* object = from_->reached_object_around(region, address))
      header_of(object).hold();
  };
  const auto hold_around = [&](std::uintptr_t word) { for_each_reading_of(word, hold_at); };
  // Older Scopes have loaded pointers without holding them. Only LongScopes keep those.
  grace_periods.wait();
  reach(Point::older_scopes_ended);
  for_each_claim(hold_around);
  // Such a pointer may have been stored in an object that a newer Scope is still constructing,
  // where no trace could heal it. After this wait that object is either built, or known to be
  // unbuilt.
  grace_periods.wait();
  for_each_unbuilt_word(table_, hold_around);
}

// This may miss a Pin that is newer than the last grace period. That is safe, because the Scope
// that made such a Pin has left a hold on its object.
void Evacuator::hold_pinned_objects() {
  for_each_pinned_object(table_, [this](const Object* object) {
    if (table_.region_of(object).chosen_to_move) header_of(object).hold();
  });
}

void Evacuator::clear_holds() {
  for_each_unfinished([this](const Region& region) {
    from_->for_each_reached_object(region, [](Object* object) { header_of(object).clear_hold(); });
  });
}

// The workers deal out the regions by their numbers.
void Evacuator::move_unheld_objects() {
  Counter dealt;
  const auto move_some = [&](std::size_t worker) {
    const std::size_t end = pool_.touched_regions();
    for (std::size_t first = 0; (first = dealt.add(kRegionsDealt) - kRegionsDealt) < end;) {
      for_each_unfinished([&](Region& region) { move_objects(region, to_spaces_[worker]); },
                          {first, kRegionsDealt});
    }
  };
  if (bytes_left_.get() < kBytesWorthSharing && !pool_.poisons()) {
    for_each_unfinished([this](Region& region) { move_objects(region, to_spaces_.front()); });
  } else {
    crew_.run_copies(move_some);
  }
}

void Evacuator::move_objects(Region& region, ToSpace& to_space) {
  const std::size_t bytes_before = region.live_bytes;
  std::size_t moved = 0;
  from_->for_each_reached_object(region, [&](Object* object) {
    const Header header = header_of(object).peek();
    if (is_out_of_room() || header.has(Header::kHeld) || !try_move(object, header, to_space))
      return;
    // The marks now list what is left. No mutator reads them between traces.
    table_.mark_bit(object).clear();
    region.live_bytes -= footprint_of(header.cell_bytes(), header.type().alignment);
    if (takes_hash_along(header)) from_->note_hash_taken(region, object);
    pool_.poison({reinterpret_cast<std::byte*>(object), header.payload_bytes()});
    ++moved;
  });
  to_space.seal();
  bytes_left_.subtract(bytes_before - region.live_bytes);
  counters_.objects_moved.add(moved);
  cpu_budget.keep();
}

// Mutators have gone on since the sweep found room for these copies, and open Scopes count on what
// is left. A little is copied even so, because a full heap must make progress, but it never
// takes all.
Buffer Evacuator::next_buffer(std::size_t least_bytes, HoleCache& holes) {
  if (const Buffer hole = holes.take(least_bytes); !hole.empty()) return hole;
  std::size_t wanted = bytes_left_.get();
  if (pool_.available_bytes(Taker::mutator) + to_->free_bytes() < reserve_bytes_ + kRegionBytes) {
    const std::size_t room = pool_.available_bytes(Taker::collector) + to_->free_bytes();
    const bool has_made_progress = live_bytes_ - bytes_left_.get() >= kRegionBytes / 4;
    if (has_made_progress || room < 2 * kMaxMovableObjectBytes) return {};
    wanted = std::min({wanted, room / 2, kRegionBytes / 2});
  }
  return to_->carve({least_bytes, wanted, Colour::from_space, Taker::collector}, holes).buffer;
}

bool Evacuator::try_move(Object* object, Header header, ToSpace& to_space) {
  const bool stores_hash = takes_hash_along(header);
  const Header new_header = stores_hash ? header.with(Header::kHashStored) : header;
  const std::size_t cell_bytes = new_header.cell_bytes();
  const std::size_t alignment = header.type().alignment;

  Object* copy = to_space.bump(cell_bytes, alignment);
  if (copy == nullptr) {
    Buffer& buffer = to_space;
    const Buffer next = next_buffer(footprint_of(cell_bytes, alignment), to_space.holes);
    to_space.holes.add(std::exchange(buffer, next));
    copy = to_space.bump(cell_bytes, alignment);
    if (copy == nullptr) {
      is_out_of_room_.store(true, std::memory_order_relaxed);
      return false;
    }
  }

  // A Scope may take a hold and start writing at any moment. The copy is then thrown away.
  const std::size_t bytes = header.cell_bytes() - kHeaderBytes;
  for (std::size_t at = 0; at < bytes; at += sizeof(std::uint64_t)) {
    arch::copy_racing_word(reinterpret_cast<std::byte*>(copy) + at,
                           reinterpret_cast<const std::byte*>(object) + at);
  }
  write_header(copy, new_header);
  if (stores_hash) stored_hash(copy, new_header) = address_hash(table_, object);
  reach(Point::object_copied);

  const bool was_written =
      is_stressed() && !arch::are_equal_racing(copy, object, header.payload_bytes());
  if (header_of(object).try_forward(header, copy)) {
    check_invariant(!was_written, "held-does-not-move");
    return true;
  }
  to_space.cursor = address_of(copy);
  return false;
}

}  // namespace tandem::detail
