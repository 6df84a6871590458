#pragma once

// The allocation profile: a random sample of the objects, each with the stack that made it, which
// is followed until the object dies. mutators/sampler.h chooses them. Nothing here takes a lock.
//
// The sample is a Poisson process over the bytes: points fall at random, an *interval* apart on
// average, and an object is sampled if one falls in it. It then stands for 1 / that probability
// objects like it. So the interval may change at any time, and the estimates stay unbiased.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <vector>

#include "collector/heap/region_table.h"
#include "collector/support/index_stack.h"
#include "collector/telemetry/call_sites.h"
#include "collector/telemetry/formats.h"
#include "tandem/options.h"

namespace tandem::detail {

class AllocationProfile {
 public:
  // The way to the next point.
  struct Draw {
    std::size_t bytes;
    float interval;
  };

  // It is its thread's until it is kept or dropped, and a kept one is the collector's.
  struct Sample {
    const Object* object;
    std::size_t bytes;
    float interval;
    std::uint32_t point_offset;  // from `object`, for one in a buffer
    Sample* older;               // among its thread's
    CallSite* site;
    std::uint32_t era;  // the low bits of that in which it was made
    IndexStack::Link next_free;
    bool has_survived;
    std::atomic<bool> is_kept;
  };

  // `options` are resolved.
  explicit AllocationProfile(const Options& options);
  AllocationProfile(const AllocationProfile&) = delete;
  AllocationProfile& operator=(const AllocationProfile&) = delete;
  ~AllocationProfile() { current_ = nullptr; }

  // The Heap's, for a thread in a Scope or the collector. Null in a test that has no Heap.
  static AllocationProfile* current() { return current_; }

  // For mutators.

  Draw draw();
  bool toss_coin() { return random_bits() % 2 == 0; }

  // A sample with the caller's stack as its `site`. Null if there is no room.
  Sample* take();
  // One of these two follows, before the Scope ends. keep() comes after the object has its header.
  void keep(Sample& sample);
  void drop(Sample& sample);

  // For the collector, after a trace of `regions` in `era`, and before they are swept.
  void follow_objects(const RegionTable& table, const AtomicBitmap& regions, std::uint64_t era);

  // For any thread.
  [[nodiscard]] std::vector<ProfileRow> rows() const;
  [[nodiscard]] std::size_t stacks_read() const { return stacks_read_.get(); }
  void write(std::ostream& out) const;

 private:
  [[nodiscard]] std::span<Sample> samples() const;
  Sample* free_sample();
  std::uint64_t random_bits();

  static AllocationProfile* current_;  // published by the phase

  const std::optional<std::size_t> given_interval_;
  CallSites sites_;
  SideArena arena_;
  IndexStack free_samples_;
  Counter sample_count_;
  Counter stacks_read_;
  Counter lost_samples_;
  Counter random_state_;
  Counter paid_until_;  // the clock's nanoseconds at which the samples so far have been earned
};

}  // namespace tandem::detail
