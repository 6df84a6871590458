#include "stress/harness/session.h"

#include <algorithm>
#include <chrono>
#include <latch>
#include <system_error>
#include <thread>
#include <utility>

#include "arch/linux/clock.h"
#include "collector/workers/crew.h"
#include "stress/harness/crew.h"
#include "stress/harness/delays.h"
#include "stress/harness/failing_mmap.h"
#include "stress/harness/mortal.h"

namespace tandem::stress {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A round ends at the first number, or at the second once its time is up.
constexpr std::uint64_t kMostOperations = 300'000;
constexpr std::uint64_t kFewestOperations = 5000;
constexpr auto kRoundTime = 100ms;

constexpr std::size_t kBatchSteps = 256;

// Each round of destructors may free objects that have their own.
constexpr int kMostCollections = 16;

// With `failing_mmap`, each mapping that a Heap needs is refused in turn first.
std::unique_ptr<Heap> start_heap(const HeapSettings& settings) {
  Options options{.max_heap_bytes = kHeapBytes,
                  .stress = settings.stress,
                  .plan = settings.plan,
                  .max_admission_wait = 1ms,
                  .slow_scope_threshold = 1h};
  options.workers = settings.workers;
  // oneTBB 2022 spins if it is refused memory as it first starts. A Crew makes sure that there is
  // room before that, which a real limit respects and a refusal by count does not.
  if (settings.failing_mmap) static_cast<void>(detail::Crew({.workers = settings.workers}));
  for (std::size_t successes = 0;; ++successes) {
    const FailingMmap mmap(settings.failing_mmap ? successes : SIZE_MAX);
    try {
      auto heap = std::make_unique<Heap>(options);
      expect(!settings.failing_mmap || successes != 0, "a Heap started without mmap");
      return heap;
    } catch (const std::system_error& error) {
      if (!mmap.has_failed()) fail(error.what());
    }
  }
}

void wait_for_operations(Clock::time_point start) {
  for (;; std::this_thread::sleep_for(2ms)) {
    const bool is_late = Clock::now() - start >= kRoundTime;
    if (crew.operations() >= (is_late ? kFewestOperations : kMostOperations)) return;
  }
}

}  // namespace

std::string describe(const HeapSettings& settings) {
  return std::string(kPlanNames[static_cast<std::size_t>(settings.plan)]) + " plan, stress " +
         (settings.stress ? "on, " : "off, ") + std::to_string(settings.workers) +
         (settings.workers == 1 ? " worker" : " workers");
}

Session::Session(HeapSettings settings, std::uint64_t seed)
    : settings_(std::move(settings)), random_(seed) {
  set_circumstances(describe(settings_) + ", starting");
  heap_ = start_heap(settings_);
  const Scope scope;
  world_.emplace(settings_, *heap_, shadow_);
  lottery_.emplace(*world_);
}

Session::~Session() {
  set_circumstances(describe(settings_) + ", ending");
  lottery_.reset();
  end_heap();
  expect(!world_->hub.root, "a Root outlived its Heap, and is not null");
  expect_equal("the number of destructors that the Heap's end did not run",
               shadow_.recycle(std::vector<bool>(Shadow::kRecords)), 0);
}

// One Scope is still open as the Heap ends, and makes an object that has a destructor.
void Session::end_heap() {
  std::latch is_open(1);
  const std::jthread latecomer([&, seed = random_.next()] {
    const RoundSettings round;
    Worker worker(*world_, round, 0, seed);
    const Scope scope(no_wait);
    is_open.count_down();
    for (std::size_t naps = worker.random.magnitude(7); naps != 0; --naps) nap();
    try {
      worker.make<Mortal<false>>(shadow_);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): then there is none to miss
    }
  });
  is_open.wait();
  heap_.reset();
}

RoundResult Session::run_round(const RoundSettings& round) {
  set_circumstances(describe(settings_) + ", round " + std::to_string(++rounds_) + ", " +
                    std::to_string(round.threads) + " threads" + (round.delays ? ", delays" : ""));
  note_progress();
  set_delays(round.delays, random_);
  lottery_->set_odds(round.varies_mix, random_);
  for (Seat& seat : crew.seats) seat.operations.set(0);
  crew.size.set(round.threads);

  RoundResult result;
  std::vector<std::vector<double>> batches(round.threads);
  std::vector<std::thread> threads;
  threads.reserve(round.threads);
  const Clock::time_point start = Clock::now();
  for (std::size_t index = 0; index < round.threads; ++index) {
    threads.emplace_back([&, index, seed = random_.next()] {
      own_seat = &crew.seats[index];
      Worker worker(*world_, round, index, seed);
      work(worker, batches[index]);
    });
  }
  if (round.freeze) result.frozen_at = freeze_some();
  wait_for_operations(start);
  crew.size.set(0);
  for (std::size_t index = 0; index < round.threads; ++index) {
    threads[index].join();
    result.operations += crew.seats[index].operations.get();
    result.batch_nanoseconds.insert(result.batch_nanoseconds.end(), batches[index].begin(),
                                    batches[index].end());
  }

  note_progress();
  set_detail("after the round");
  audit();
  lottery_->for_each([&](Family& family) { family.between_rounds(*world_); });
  return result;
}

void Session::work(Worker& worker, std::vector<double>& batch_nanoseconds) {
  // Threads that lost their cores only inside Scopes would make every grace period take an age.
  const bool is_crowded =
      worker.round.threads > 2 * std::size_t{std::thread::hardware_concurrency()};
  std::uint64_t operations = 0;
  while (crew.size.get() != 0) {
    const auto batch_start = detail::arch::thread_cpu_time();
    for (std::size_t left = kBatchSteps; left != 0;) {
      Scope scope = worker.random.one_in(4) ? Scope(no_wait) : Scope();
      worker.scope = &scope;
      for (std::size_t steps = std::min(left, worker.random.magnitude(8)); steps != 0; --steps) {
        --left;
        try {
          if (lottery_->draw(worker.random).step(worker)) own_seat->operations.set(++operations);
        } catch (const std::bad_alloc&) {
          worker.check_hand();  // the heap is at its cap, which must harm nothing
        }
        if (maybe_linger(1)) worker.check_hand();
      }
      worker.drop_hand();
    }
    const auto batch_time = detail::arch::thread_cpu_time() - batch_start;
    batch_nanoseconds.push_back(static_cast<double>(batch_time.count()));
    if (is_crowded) nap();
  }
}

// Each point has its turn before any has a second, unless a round goes by without reaching one.
PointSet Session::freeze_some() {
  if (not_yet_frozen_at_.none() || rounds_ % 32 == 0) not_yet_frozen_at_.set();
  PointSet frozen_at;
  // More would fill the heap, and use up the Records.
  for (int freezes = 0; freezes < 4; ++freezes) {
    frozen_at |= freeze_once(not_yet_frozen_at_ & ~frozen_at, kRoundTime / 4);
  }
  not_yet_frozen_at_ &= ~frozen_at;
  return frozen_at;
}

void Session::audit() {
  std::vector<bool> reached;
  {
    const Scope scope;
    Audit audit(*world_);
    audit.reach_all(world_->hub);
    lottery_->for_each([&](Family& family) { family.audit(audit); });
    reached = audit.finish();
  }
  shadow_.recycle(reached);
  if (random_.one_in(8)) await_destructors(reached);

  const Stats stats = heap_->stats();
  expect(stats.committed_bytes <= stats.max_heap_bytes, "the heap holds more than its cap");
}

// What the shadow cannot reach must die.
void Session::await_destructors(const std::vector<bool>& reached) {
  for (int collections = 0; shadow_.recycle(reached) != 0; ++collections) {
    expect(collections < kMostCollections, "an unreachable node's destructor never ran");
    heap_->collect();
    heap_->drain_finalizers();
  }
}

}  // namespace tandem::stress
