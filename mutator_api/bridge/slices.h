#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "tandem/bridge.h"

namespace tandem::detail::bridge {

// What all the parts of a Bridge share.
struct Context {
  ForeignHeap& foreign;
  const BridgeOptions options;
  std::atomic<bool> is_stopping{false};

  // The fields of BridgeStats. They order nothing.
  std::atomic<std::uint64_t> rounds{0};
  std::atomic<std::uint64_t> peers{0};
  std::atomic<std::uint64_t> pairs{0};
  std::atomic<std::uint64_t> explored{0};
  std::atomic<std::uint64_t> spoiled{0};
  std::atomic<std::uint64_t> slices{0};
  std::atomic<std::uint64_t> longest_slice_steps{0};  // written under the lock
};

// Holds the foreign lock for a long job, and lets others have it at the points that the job names.
// A thread that held the lock already keeps it throughout.
class Slices {
 public:
  explicit Slices(Context& context) : context_(context), may_pause_(!context.foreign.is_held()) {
    if (may_pause_) context_.foreign.lock();
  }
  Slices(const Slices&) = delete;
  Slices& operator=(const Slices&) = delete;
  ~Slices() {
    if (may_pause_) end_slice();
  }

  void spend(std::size_t steps) { steps_ += steps; }

  // Outside a Scope. Begins a step, before which anything in the foreign heap may change.
  void step() {
    if (may_pause_ && steps_ >= context_.options.slice_steps) {
      end_slice();
      // Locks are seldom fair: with no pause, this thread would win it back every time.
      std::this_thread::sleep_for(context_.options.pause);
      context_.foreign.lock();
    }
    ++steps_;
  }

 private:
  void end_slice() {
    ++context_.slices;
    if (steps_ > context_.longest_slice_steps) context_.longest_slice_steps = steps_;
    steps_ = 0;
    context_.foreign.unlock();
  }

  Context& context_;
  const bool may_pause_;
  std::size_t steps_ = 0;
};

}  // namespace tandem::detail::bridge
