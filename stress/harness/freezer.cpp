#include "stress/harness/freezer.h"

#include <array>
#include <string>
#include <thread>
#include <vector>

#include "stress/harness/crew.h"
#include "stress/harness/report.h"

namespace tandem::stress {
namespace {

// Enough for each Worker to use every array, and to fill its execution stream.
constexpr std::uint64_t kOperationsWhileFrozen = 5000;
constexpr std::chrono::microseconds kPoll{500};

// One word, so that a thread freezes and says where in one step.
struct alignas(4) Trap {
  enum class State : std::uint8_t { off, armed, sprung };
  static constexpr std::uint16_t kCollector = kMostThreads;

  State state;
  Point point;
  std::uint16_t seat;
};
constexpr Trap kArmed{.state = Trap::State::armed, .point = {}, .seat = 0};

Relaxed<Trap> trap;
std::array<Relaxed<bool>, kPointCount> is_wanted;

// If one never does, the stall limit ends the run.
void wait_for_other_workers(Trap sprung) {
  std::vector<std::uint64_t> goals(crew.size.get());
  for (std::size_t seat = 0; seat < goals.size(); ++seat) {
    goals[seat] =
        seat == sprung.seat ? 0 : crew.seats[seat].operations.get() + kOperationsWhileFrozen;
  }
  for (std::size_t seat = 0; seat < goals.size(); ++seat) {
    note_progress();
    while (crew.seats[seat].operations.get() < goals[seat]) std::this_thread::sleep_for(kPoll);
  }
}

}  // namespace

PointSet freeze_once(const PointSet& points, std::chrono::milliseconds patience) {
  for (std::size_t at = 0; at < kPointCount; ++at) is_wanted[at].set(points[at]);
  trap.set(kArmed);
  for (auto polls = patience / kPoll; polls > 0 && !is_anyone_frozen(); --polls) {
    std::this_thread::sleep_for(kPoll);
  }
  if (trap.replace(kArmed, {})) return {};

  const Trap sprung = trap.get();
  set_detail(std::string(sprung.seat == Trap::kCollector ? "the collector" : "a mutator") +
             " frozen at " + std::string(name_of(sprung.point)));
  wait_for_other_workers(sprung);
  set_detail("");
  trap.set({});
  return PointSet().set(index_of(sprung.point));
}

void freeze_if_wanted(Point point) {
  if (trap.get().state != Trap::State::armed || !is_wanted[index_of(point)].get()) return;
  const Trap sprung{.state = Trap::State::sprung,
                    .point = point,
                    .seat = own_seat != nullptr
                                ? static_cast<std::uint16_t>(own_seat - crew.seats.data())
                                : Trap::kCollector};
  if (!trap.replace(kArmed, sprung)) return;
  for (Trap now = sprung; now.state == sprung.state && now.seat == sprung.seat; now = trap.get()) {
    std::this_thread::sleep_for(kPoll);
  }
}

bool is_anyone_frozen() { return trap.get().state == Trap::State::sprung; }

}  // namespace tandem::stress
