#include "collector/heap/allocation_profile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "arch/linux/call_stack.h"
#include "arch/linux/clock.h"
#include "collector/heap/object_model.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kShortestUsualInterval = std::size_t{128} << 10;

// Reading a stack takes as long as making thousands of objects. So a sample must be earned by this
// many times its own time, and the interval doubles for each so many nanoseconds that are owed.
constexpr std::size_t kTimeToEarnSample = 500;
constexpr double kDebtOfDoubling = 250e6;
// A short program should not pay for finding its interval, so it starts with a long one.
constexpr std::size_t kFirstDebt = 1'000'000'000;
// A sample that has taken longer was preempted.
constexpr std::size_t kLongestSampleNanoseconds = 1'000'000;

// The interval also doubles this many times as the samples fill their room, so they never do.
constexpr double kDoublingsOfFullRoom = 16;

std::size_t clock_nanoseconds() {
  return static_cast<std::size_t>(arch::Duration(arch::Clock::now().time_since_epoch()).count());
}

struct Estimate {
  explicit Estimate(const AllocationProfile::Sample& sample) {
    const auto size = static_cast<double>(sample.bytes);
    const double objects = -1 / std::expm1(-size / sample.interval);
    object_parts = static_cast<std::size_t>(std::round(objects * CallSite::kPartsOfObject));
    bytes = static_cast<std::size_t>(std::round(objects * size));
  }

  void add_to(CallSite::Totals& totals) const {
    totals.object_parts.add(object_parts);
    totals.bytes.add(bytes);
  }
  void subtract_from(CallSite::Totals& totals) const {
    totals.object_parts.subtract(object_parts);
    totals.bytes.subtract(bytes);
  }

  std::size_t object_parts;
  std::size_t bytes;
};

}  // namespace

constinit AllocationProfile* AllocationProfile::current_ = nullptr;

AllocationProfile::AllocationProfile(const Options& options)
    : given_interval_(options.allocation_sample_bytes),
      sites_(std::clamp<std::size_t>(options.max_heap_ceiling_bytes / 256, 64 << 10, 4 << 20)),
      arena_(std::clamp<std::size_t>(options.max_heap_ceiling_bytes / 256, 64 << 10, 4 << 20)) {
  // The unwinder's first call takes locks, which no Scope may do.
  if (given_interval_ != 0U) arch::read_call_stack({});
  paid_until_.set(clock_nanoseconds() + kFirstDebt);
  current_ = this;
}

// SplitMix64, whose state is a count, so that threads can share it.
std::uint64_t AllocationProfile::random_bits() {
  std::uint64_t bits = random_state_.add(0x9e37'79b9'7f4a'7c15);
  bits = (bits ^ (bits >> 30)) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d0'49bb'1331'11eb;
  return bits ^ (bits >> 31);
}

AllocationProfile::Draw AllocationProfile::draw() {
  constexpr double kNever = 0x1p60;
  if (given_interval_ == 0U) return {static_cast<std::size_t>(kNever), kNever};
  double doublings = kDoublingsOfFullRoom *
                     static_cast<double>(sample_count_.get() * sizeof(Sample)) /
                     static_cast<double>(arena_.capacity_bytes());
  if (!given_interval_) {
    const std::size_t debt = saturating_subtract(paid_until_.get(), clock_nanoseconds());
    doublings += static_cast<double>(debt) / kDebtOfDoubling;
  }
  const auto shortest = static_cast<double>(given_interval_.value_or(kShortestUsualInterval));
  const double interval = std::min(shortest * std::exp2(doublings), kNever / 64);
  const double uniform = static_cast<double>((random_bits() >> 11) + 1) * 0x1p-53;
  return {static_cast<std::size_t>(-std::log(uniform) * interval), static_cast<float>(interval)};
}

std::span<AllocationProfile::Sample> AllocationProfile::samples() const {
  const arch::Bytes used = arena_.used();
  return {reinterpret_cast<Sample*>(used.data()), used.size() / sizeof(Sample)};
}

AllocationProfile::Sample* AllocationProfile::free_sample() {
  Sample* const first = samples().data();
  const auto index =
      free_samples_.pop([&](std::uint32_t at) -> auto& { return first[at].next_free; });
  return index ? first + *index : reinterpret_cast<Sample*>(arena_.try_take(sizeof(Sample)));
}

AllocationProfile::Sample* AllocationProfile::take() {
  const std::size_t start = clock_nanoseconds();
  Sample* sample = free_sample();
  if (sample == nullptr) {
    lost_samples_.add();
    return nullptr;
  }
  sample_count_.add();
  stacks_read_.add();
  std::array<std::uintptr_t, CallSites::kDeepestStack> room{};
  sample->site = &sites_.site_of(arch::read_call_stack(room));
  sample->has_survived = false;
  paid_until_.raise_to(start);
  paid_until_.add(std::min(clock_nanoseconds() - start, kLongestSampleNanoseconds) *
                  kTimeToEarnSample);
  return sample;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is the twin of drop()
void AllocationProfile::keep(Sample& sample) {
  Estimate(sample).add_to(sample.site->allocated);
  // Release hands over the sample, with its object's header and any mark that it was born with. The
  // Scope is still open, so every trace that could find the object dead will see this.
  sample.is_kept.store(true, std::memory_order_release);
}

void AllocationProfile::drop(Sample& sample) {
  sample.is_kept.store(false, std::memory_order_relaxed);  // the push releases it
  sample_count_.subtract(1);
  free_samples_.push(static_cast<std::uint32_t>(&sample - samples().data()), sample.next_free);
}

// An object's old header lasts until its region is swept, so a move can be followed this late.
void AllocationProfile::follow_objects(const RegionTable& table, const AtomicBitmap& regions,
                                       std::uint64_t era) {
  for (Sample& sample : samples()) {
    give_way_after(1);
    if (!sample.is_kept.load(std::memory_order_acquire)) continue;  // see keep()
    if (!regions.test(table.map().index_of(stored_word(sample.object)))) continue;
    sample.object = follow_forwarding(sample.object);
    if (!table.counts_as_reached(sample.object)) {
      if (sample.has_survived) Estimate(sample).subtract_from(sample.site->alive);
      drop(sample);
    } else if (!sample.has_survived && sample.era != static_cast<std::uint32_t>(era)) {
      // One of this era was born marked, which shows nothing.
      sample.has_survived = true;
      Estimate(sample).add_to(sample.site->alive);
    }
  }
}

std::vector<ProfileRow> AllocationProfile::rows() const {
  const auto objects_in = [](const CallSite::Totals& totals) {
    return (totals.object_parts.get() + (CallSite::kPartsOfObject / 2)) / CallSite::kPartsOfObject;
  };
  std::vector<ProfileRow> rows;
  sites_.for_each([&](const CallSite& site) {
    if (site.allocated.bytes.get() == 0) return;
    rows.push_back({.stack = site.stack(),
                    .allocated_objects = objects_in(site.allocated),
                    .allocated_bytes = site.allocated.bytes.get(),
                    .live_objects = objects_in(site.alive),
                    .live_bytes = site.alive.bytes.get()});
  });
  return rows;
}

void AllocationProfile::write(std::ostream& out) const {
  std::string comment = given_interval_ == 0U
                            ? "Nothing is sampled, because allocation_sample_bytes is 0."
                            : "From " + std::to_string(stacks_read()) +
                                  " samples. Objects that the end of their own Scope took back "
                                  "(the rewind) are left out.";
  if (const std::size_t lost = lost_samples_.get(); lost != 0) {
    comment += " So are " + std::to_string(lost) + " samples, for which the heap had no room.";
  }
  write_pprof(out, rows(), comment);
}

}  // namespace tandem::detail
