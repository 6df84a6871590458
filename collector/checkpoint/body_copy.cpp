#include "collector/checkpoint/body_copy.h"

#include <array>
#include <span>
#include <thread>
#include <utility>

#include "collector/support/invariant.h"
#include "collector/telemetry/points.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {
namespace {

// A backlog that takes about as long to copy as a writer will stand at the brake.
constexpr std::size_t kSmallBacklogLines = 32;

// A copy gives up after this many times the body. For the first few of those, the collector gives
// way to a mutator on its core.
constexpr std::size_t kMostCopies = 8;
constexpr std::size_t kRestingCopies = 2;

// Each of those budgets has some lines more, or a few writes would use up that of a small body.
std::size_t budget_of(std::size_t copies, std::size_t body_lines) {
  constexpr std::size_t kSpareLines = 16384;
  return (copies * body_lines) + kSpareLines;
}

// A thread that stays inside the gate for this many rounds has a view open or has lost its core.
constexpr std::size_t kRoundsBeforeNap = 256;
constexpr std::chrono::microseconds kNap{50};

constexpr std::size_t kEntriesPrefetched = 8;
constexpr std::size_t kBlockBytes = 64;

}  // namespace

bool BodyCopy::run() {
  if (checkpoint_.gate.read().is_spoiled()) return false;
  copy_queued({0, checkpoint_.lines});
  reach(Point::body_copied_once);

  const std::size_t budget = budget_of(kMostCopies, checkpoint_.lines);
  std::size_t last_backlog = checkpoint_.lines;
  while (!try_close()) {
    const std::size_t before = copied_lines_;
    replay_history();
    const std::size_t backlog = copied_lines_ - before;
    // Brake when the end is near, or when the backlog has stopped shrinking. Once on, it stays on.
    is_braking_ = is_braking_ || backlog <= kSmallBacklogLines || backlog > last_backlog / 4 * 3;
    last_backlog = backlog;
    if (backlog != 0) idle_rounds_ = 0;

    if (checkpoint_.gate.read().is_spoiled() || copied_lines_ > budget ||
        (backlog == 0 && !wait_for_writers())) {
      return !checkpoint_.gate.spoil();
    }
    keep_braking();
  }
  return true;
}

// The atomic action. The order of its steps is the invariant gate-then-history.
bool BodyCopy::try_close() {
  const Gate::State seen = checkpoint_.gate.read();
  if (!seen.is_empty() || !checkpoint_.history.is_settled()) return false;
  reach(Point::gate_seen_empty);
  if (purpose_ == Purpose::snapshot) return checkpoint_.gate.try_dismiss(seen);
  const bool has_lost_a_write = is_stressed() && !is_last_line_current();
  if (!checkpoint_.gate.try_close(seen)) return false;
  check_invariant(!is_stressed() || checkpoint_.queued.empty(), "gate-then-history");
  check_invariant(!has_lost_a_write, "clear-then-copy");
  return true;
}

// The line that was copied last is the likeliest to have raced with a write. References cannot be
// compared, because healing one leaves no history.
bool BodyCopy::is_last_line_current() const {
  const std::size_t at = last_line_ * kCopyLineBytes;
  return checkpoint_.array.type().visit != nullptr ||
         arch::are_equal_racing(checkpoint_.new_body + at, checkpoint_.old_body + at,
                                kCopyLineBytes);
}

// Returns false when the naps have run out.
bool BodyCopy::wait_for_writers() {
  if (++idle_rounds_ < kRoundsBeforeNap) {
    arch::spin_hint();
    return true;
  }
  if (naps_ == 0) return false;
  --naps_;
  idle_rounds_ = 0;
  checkpoint_.gate.release_brake();
  std::this_thread::sleep_for(kNap);
  return true;
}

void BodyCopy::keep_braking() {
  if (is_braking_ && !checkpoint_.gate.read().is_braking()) checkpoint_.gate.set_brake();
}

// One round: the entries that are there now, and then the bits if any entry found no room.
void BodyCopy::replay_history() {
  std::size_t replayed = 0;
  for (std::size_t left = checkpoint_.history.size(); left != 0;) {
    std::array<BitRange, kEntriesPrefetched> entries;
    std::size_t count = 0;
    for (; count < std::min(left, entries.size()); ++count) {
      const auto entry = checkpoint_.history.take();
      if (!entry) break;
      entries[count] = *entry;
      __builtin_prefetch(checkpoint_.old_body + (entry->first * kCopyLineBytes));
      __builtin_prefetch(checkpoint_.new_body + (entry->first * kCopyLineBytes), 1);
    }
    if (count == 0) break;
    for (const BitRange lines : std::span(entries).first(count)) copy_queued(lines);
    left -= count;
    replayed += count;
  }
  if (replayed != 0) checkpoint_.counters.history_entries.add(replayed);
  if (checkpoint_.history.take_overflow()) copy_queued({0, checkpoint_.lines});
}

void BodyCopy::copy_queued(BitRange lines) {
  checkpoint_.queued.take(lines, [this](BitRange run) { copy(run); });
}

void BodyCopy::copy(BitRange lines) {
  reach(Point::lines_taken);
  for (std::size_t at = lines.first * kCopyLineBytes; at < lines.end() * kCopyLineBytes;
       at += kBlockBytes) {
    arch::copy_racing_block(checkpoint_.new_body + at, checkpoint_.old_body + at);
  }
  last_line_ = lines.end() - 1;
  const std::size_t before = std::exchange(copied_lines_, copied_lines_ + lines.count);
  if (before / kSmallBacklogLines != copied_lines_ / kSmallBacklogLines) keep_braking();
  reach(Point::lines_copied);
  // Nothing brakes the writers while this thread rests, so a copy that they outrun stops resting.
  if (copied_lines_ <= budget_of(kRestingCopies, checkpoint_.lines)) give_way_after(lines.count);
}

}  // namespace tandem::detail
