#include "collector/checkpoint/body_mover.h"

#include <algorithm>
#include <atomic>
#include <new>

#include "collector/checkpoint/body_copy.h"
#include "collector/heap/object_model.h"
#include "collector/mutators/claims.h"
#include "collector/mutators/grace_periods.h"
#include "collector/mutators/handle_pool.h"
#include "collector/telemetry/flight_recorder.h"
#include "collector/telemetry/points.h"

namespace tandem::detail {
namespace {

// Each batch takes two grace periods, so there are few however much is to move. But its bodies are
// in two places at once, and their writers pay for the gate, so there is more than one.
constexpr std::size_t kUsualBatches = 8;
constexpr std::size_t kSmallestBatchBytes = std::size_t{4} << 20;

// A lack of room makes batches smaller. After this many, the rest wait for the next cycle.
constexpr std::size_t kMostBriefBatches = 12;

constexpr std::size_t kLinesOfWorker = (std::size_t{1} << 20) / kCopyLineBytes;

// For give_way_after(): taking or freeing the room for one body.
constexpr std::size_t kStepsOfBody = 16;

// A cycle may move thousands of smaller bodies, which would crowd all else out of the record.
constexpr std::size_t kSmallestTracedCopy = std::size_t{1} << 20;

TracedSpan span_of_copy(const Checkpoint& checkpoint) {
  const std::size_t bytes = checkpoint.array.body_bytes();
  if (bytes < kSmallestTracedCopy) return {};
  return TracedSpan({TraceEvent::Kind::large_copy, "large copy", nullptr, bytes});
}

}  // namespace

template <class Function>
void BodyMover::for_each_pinned_array(Function function) const {
  for_each_pinned_object(table_, [&](const Object* object) {
    if (LargeArray* array = ObjectView(object).large_array()) function(*array);
  });
}

// In order of address, so that runs come free one by one. In any other order nearly every body
// could be in two places before the first run did, and the mutators would find the heap full.
BodyMover::Bodies BodyMover::choose_bodies(LargeArray* live, Patience patience) const {
  // Moving its neighbours would not free a pinned body's run. This look only saves work.
  if (patience == Patience::brief) {
    for_each_pinned_array([this](const LargeArray& array) {
      table_.region_of(array.forwarding.load().body()).chosen_to_move = false;
    });
  }

  Bodies chosen;
  for (LargeArray* array = live; array != nullptr; array = array->next_live) {
    give_way_after(1);
    const std::byte* body = array->forwarding.load().body();
    if (!table_.region_of(body).chosen_to_move) continue;
    try {
      chosen.push_back({body, array});
    } catch (const std::bad_alloc&) {
      break;  // the rest wait for a later cycle
    }
  }
  chosen.sort();
  return chosen;
}

bool BodyMover::move(BodySpace& space, LargeArray* live, Patience patience, KeptRoom kept) {
  check_invariant(current_phase.load().step() == Phase::Step::idle, "no-copy-in-trace");
  space_ = &space;
  const Bodies bodies = choose_bodies(live, patience);
  const std::size_t wanted_bytes =
      std::max(space.chosen().chosen_live_bytes() / kUsualBatches, kSmallestBatchBytes);
  bool all_finished = true;
  std::size_t batches = 0;
  for (auto next = bodies.begin(); next != bodies.end();) {
    if (patience == Patience::brief && batches == kMostBriefBatches) return false;
    // Finishing a batch frees its old bodies, which may make room for one that did not fit.
    for (; next != bodies.end() && batch_bytes_ < wanted_bytes; ++next) {
      give_way_after(kStepsOfBody);
      if (!try_add_to_batch(*next->second, kept) && !batch_.empty()) break;
    }
    all_finished &= move_batch(bodies, patience);
    ++batches;
  }
  return all_finished;
}

bool BodyMover::try_add_to_batch(LargeArray& array, KeptRoom kept) {
  const std::size_t bytes = array.body_bytes();
  // A batch may cut into the floor, or a full heap could never be compacted. It then uses a
  // quarter of all the room, or up to half for a single body.
  const std::size_t in_pool =
      saturating_subtract(pool_.available_bytes(Taker::collector), kept.promised_bytes);
  const std::size_t room = in_pool + space_->free_bytes_for(bytes) + batch_bytes_;
  const bool leaves_floor = align_up(bytes, kRegionBytes) + kept.floor_bytes <= in_pool;
  if (!leaves_floor && batch_bytes_ + bytes > room / (batch_.empty() ? 2 : 4)) return false;
  std::byte* destination =
      space_->allocate(&array, bytes, Contents::arbitrary, Colour::from_space, Taker::collector);
  if (destination == nullptr) return false;
  try {
    batch_.emplace_back(array, destination, counters_);
  } catch (const std::bad_alloc&) {
    space_->release_unused(destination);
    return false;
  }
  batch_bytes_ += bytes;
  return true;
}

// A line that is written after its worker has passed is queued again, as in any first copy.
void BodyMover::share_first_copy(Checkpoint& checkpoint) {
  if (crew_.size() == 1 || checkpoint.lines <= kLinesOfWorker) return;
  std::atomic<std::size_t> next_line = 0;
  crew_.run_copies([&](std::size_t /*worker*/) {
    std::size_t no_naps = 0;
    BodyCopy copy(checkpoint, no_naps);
    for (;;) {
      // Relaxed: it only deals out pieces. The end of the crew's run publishes the copies.
      const std::size_t first = next_line.fetch_add(kLinesOfWorker, std::memory_order_relaxed);
      if (first >= checkpoint.lines) return;
      copy.copy_queued({first, std::min(kLinesOfWorker, checkpoint.lines - first)});
    }
  });
}

void BodyMover::tag_batch() {
  for (Checkpoint& checkpoint : batch_) {
    checkpoint.array.checkpoint = &checkpoint;
    checkpoint.array.forwarding.tag();
    give_way_after(1);
  }
  // After it, every new writer goes through a gate. Each Pin that missed the tag can be seen, and
  // so can each view that a LongScope opened before it, among that thread's claims.
  grace_periods.wait();
  for_each_pinned_array([](LargeArray& array) { pin_body(array); });
}

// After a grace period with no word tagged, so that no thread can enter these gates any more.
void BodyMover::end_batch() {
  for (Checkpoint& checkpoint : batch_) {
    checkpoint.array.checkpoint = nullptr;
    give_way_after(1);
  }
  lingering_.splice(lingering_.end(), batch_);
  erase_giving_way(lingering_, [](const Checkpoint& checkpoint) {
    const Gate::State gate = checkpoint.gate.read();
    sanitizer::acquire(&checkpoint.gate);
    return gate.is_closed() || gate.is_empty();
  });
  batch_bytes_ = 0;
}

// A word may point into one body and just past the one before. Only the batch's arrays are tagged.
void BodyMover::spoil_claimed(const Bodies& bodies) {
  for_each_claim([&](std::uintptr_t word) {
    const auto start_of = [](const auto& entry) { return address_of(entry.first); };
    auto entry = std::ranges::upper_bound(bodies, word, {}, start_of);
    while (entry != bodies.begin()) {
      LargeArray& array = *(--entry)->second;
      if (word - start_of(*entry) > align_up(array.body_bytes(), kCopyLineBytes)) break;
      pin_body(array);
    }
  });
}

bool BodyMover::move_batch(const Bodies& bodies, Patience patience) {
  if (batch_.empty()) return true;
  tag_batch();
  spoil_claimed(bodies);
  reach(Point::body_tagged);

  bool all_finished = true;
  auto naps = static_cast<std::size_t>(patience) * divide_up(batch_bytes_, kSmallestBatchBytes);
  for (Checkpoint& checkpoint : batch_) {
    sanitizer::release(&checkpoint.array.forwarding);  // for the writes from before the tag
    const bool is_pinned = checkpoint.gate.read().is_spoiled();
    TracedSpan span = span_of_copy(checkpoint);
    if (!is_pinned) share_first_copy(checkpoint);
    if (BodyCopy(checkpoint, naps).run()) {
      reach(Point::gate_closed);
      checkpoint.swap_bodies();
      counters_.large_objects_moved.add();
      reach(Point::body_swapped);
    } else {
      checkpoint.array.forwarding.untag();
      counters_.spoiled_copies.add();
      span.describe(is_pinned ? "pinned" : "given up", checkpoint.array.body_bytes());
      all_finished = all_finished && is_pinned;
    }
    give_way_after(1);
  }

  // After it, no thread has an old body.
  grace_periods.wait();
  for (Checkpoint& checkpoint : batch_) {
    if (checkpoint.gate.read().is_closed()) {
      space_->release_moved(checkpoint.old_body, checkpoint.array.body_bytes());
    } else {
      space_->release_unused(checkpoint.new_body);
    }
    give_way_after(kStepsOfBody);
  }
  end_batch();
  return all_finished;
}

BodyMover::Snapshot BodyMover::snapshot(LargeArray& source, LargeArray& copy) {
  Checkpoint& checkpoint = batch_.emplace_back(source, copy.forwarding.load().body(), counters_);
  tag_batch();
  bool is_pinned = false;
  for_each_pinned_array([&](const LargeArray& pinned) { is_pinned |= &pinned == &source; });
  for_each_thread_claims([&](const Claims::Snapshot& claims) {
    const auto is_in_body = [&](std::uintptr_t word) {
      give_way_after(1);
      return checkpoint.covers(word);
    };
    if (claims.has_open_writes && std::ranges::any_of(claims.words, is_in_body)) pin_body(source);
  });
  reach(Point::body_tagged);

  auto naps = static_cast<std::size_t>(Patience::lasting);
  const TracedSpan span({TraceEvent::Kind::large_copy, "snapshot", nullptr, source.body_bytes()});
  const bool is_taken = BodyCopy(checkpoint, naps, BodyCopy::Purpose::snapshot).run();
  source.forwarding.untag();
  grace_periods.wait();
  end_batch();
  if (is_taken) return Snapshot::taken;
  return is_pinned ? Snapshot::pinned : Snapshot::outrun;
}

}  // namespace tandem::detail
