#include "collector/heap/region_pool.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "collector/telemetry/waits.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kRegionsPerSection = RegionTable::kRegionsPerSection;
constexpr std::size_t kSmallestHugeHeap = std::size_t{64} << 20;
constexpr std::size_t kRegionCost = kRegionBytes + sizeof(RegionBits);
constexpr std::size_t kLongestSharedRun = 16;
constexpr int kPoisonByte = 0xdb;  // as a pointer it faults, and as a count it is absurd

// The bits of those sections that have all their bits set.
std::uint64_t whole_sections(std::uint64_t regions) {
  std::uint64_t whole = 0;
  for (std::size_t first = 0; regions != 0 && first < kWordBits; first += kRegionsPerSection) {
    const std::uint64_t section = mask_of({first, kRegionsPerSection});
    if ((regions & section) == section) whole |= section;
  }
  return whole;
}

// The calling thread's reserve, in regions.
struct OwnReserve {
  std::size_t granted;
  std::size_t left;
  std::size_t drawn_bytes;
  bool is_spending;
};
constinit thread_local OwnReserve this_reserve{};

}  // namespace

RegionPool::RegionPool(const Settings& settings)
    : table_(align_up(settings.address_space_bytes / kRegionBytes, kWordBits)),
      huge_pages_(settings.huge_pages),
      overwrites_(settings.poison),
      poisons_(overwrites_ || sanitizer::checks_addresses()),
      ceiling_bytes_(settings.ceiling_bytes),
      free_(table_.size()),
      committed_(table_.size()) {
  cap_.set(settings.cap_bytes);
  free_.set({0, table_.size()});
  // ASan makes a better report of the same mistake.
  if (overwrites_ && !sanitizer::checks_addresses()) {
    quarantine_.emplace(table_.memory(BitRange{0, table_.size()}));
  }
  side_memory_bytes.set_keeper(this);
}

RegionPool::~RegionPool() {
  side_memory_bytes.set_keeper(nullptr);
  side_memory_bytes.held().subtract(committed_count_.get() * kRegionCost);
  sanitizer::allow(touched_memory());
}

void RegionPool::set_residency(const Residency& residency) {
  kept_regions_ = divide_up(residency.kept_bytes, kRegionBytes);
  is_locked_ = residency.is_locked;
  if (is_locked_) {
    // Only the kernel knows the limit, the process's capabilities and what it has locked already.
    const std::size_t bytes = budget_of(ceiling_bytes_) - slack_of(ceiling_bytes_);
    const arch::Mapping trial(bytes, 0, arch::Access::read);
    if (const int error = arch::lock_pages({trial.data(), bytes})) {
      throw std::system_error(
          error, std::generic_category(),
          "tandem: lock_memory (TANDEM_LOCK_MEMORY) needs to lock " + std::to_string(bytes) +
              " bytes; raise RLIMIT_MEMLOCK (ulimit -l), grant CAP_IPC_LOCK, or "
              "lower max_heap_bytes and its ceiling");
    }
  }
  while (ready_bytes() < residency.prefault_bytes && commit_some()) {
  }
}

void RegionPool::set_cap(std::size_t cap_bytes) {
  former_cap_.raise_to(cap_.get());
  cap_.set(cap_bytes);
  while (is_over_cap() && release_some()) {
  }
  end_draining_if_done();
}

void RegionPool::end_draining_if_done() {
  const std::size_t former = former_cap_.get();
  const std::size_t cap = cap_.get();
  if (former > cap && committed_count_.get() <= regions_in(cap)) former_cap_.replace(former, cap);
}

// The regions that are committed or released at a time.
std::size_t RegionPool::step_for(std::size_t cap) const {
  return huge_pages_ && cap >= kSmallestHugeHeap ? kRegionsPerSection : 1;
}

// The regions whose addresses may be used. A cap far below its ceiling pays only for their records.
std::size_t RegionPool::reach_of(std::size_t cap) const {
  const std::size_t wanted = align_up(kAddressesPerByte * cap / kRegionBytes, kWordBits);
  return std::clamp(wanted, high_water_.get(), table_.size());
}

// The cap, less what it sets aside for tables that grow with the addresses in use.
std::size_t RegionPool::budget_of(std::size_t cap) const {
  // A page that holds the bits of several regions stays until all of them are released at once.
  const std::size_t shared_bits =
      bits_share_pages_ ? kAddressesPerByte * cap / kRegionBytes * sizeof(RegionBits) : 0;
  return saturating_subtract(cap, (reach_of(cap) * sizeof(Region)) + shared_bits);
}

std::size_t RegionPool::slack_of(std::size_t cap) const { return step_for(cap) * kRegionCost; }

std::size_t RegionPool::own_side_bytes() const {
  return saturating_subtract(side_memory_bytes.get(), inherited_side_bytes_);
}

std::size_t RegionPool::regions_in(std::size_t cap) const {
  return saturating_subtract(budget_of(cap), slack_of(cap) + own_side_bytes()) / kRegionCost;
}

std::size_t RegionPool::limit(Taker taker) const {
  if (taker == Taker::collector) return regions_in(draining_cap());
  const std::size_t cap = cap_.get();
  const std::size_t to_space_reserve = std::max<std::size_t>(1, cap / kRegionBytes / 128);
  return saturating_subtract(regions_in(cap), to_space_reserve);
}

std::size_t RegionPool::committed_bytes() const {
  return saturating_subtract(side_memory_bytes.held().get(), inherited_side_bytes_) +
         (high_water_.get() * sizeof(Region));
}

// The cap itself may be changing while this counts.
bool RegionPool::regions_in_use_fit_the_cap() const {
  std::size_t bytes = 0;
  for_each_region([&](const Region& region) { bytes += region.run_length * kRegionCost; });
  return bytes <= budget_of(ceiling_bytes_);
}

// Invariant within-the-cap: every byte, of a region or of side memory, is counted here before it is
// touched, and until it has gone back.
bool RegionPool::hold_within(std::size_t bytes, std::size_t budget) {
  return side_memory_bytes.held().add_within(bytes, inherited_side_bytes_ + budget);
}

// Ready regions make way. No more go at once than are wanted, since nobody can use them meanwhile.
bool RegionPool::hold_making_way(std::size_t bytes, std::size_t budget) {
  while (!hold_within(bytes, budget)) {
    if (!release(divide_up(bytes, kRegionCost))) return hold_within(bytes, budget);
  }
  return true;
}

// Side memory goes into the slack, and the pager then releases ready regions to clear that again.
// So a thread releases them itself only if it outruns the pager.
bool RegionPool::try_hold(std::size_t bytes, SideUse use) {
  const std::size_t cap = draining_cap();
  // Each use leaves a quarter of the slack for each that comes after it.
  const auto quarters_left =
      static_cast<std::size_t>(SideUse::essential) - static_cast<std::size_t>(use);
  const std::size_t budget = saturating_subtract(budget_of(cap), slack_of(cap) / 4 * quarters_left);
  // Handles leave the collector a region, for copying or for ordering destructors.
  const std::size_t regions = used_.get() + (use == SideUse::handles ? 1 : 0);
  const std::size_t lacking = divide_up(
      saturating_subtract((regions * kRegionCost) + own_side_bytes() + bytes, budget), kRegionCost);
  if (lacking > this_reserve.left || !hold_making_way(bytes, budget)) {
    if (use == SideUse::handles) refused_handles_.add();
    return false;
  }
  // The thread's reserve, if it has one, gives up what is lacking.
  this_reserve.left -= lacking;
  used_.subtract(lacking);
  return true;
}

// Lowest first, so that the heap stays dense and its top can go back to the OS.
template <class WordAt>
BitRange RegionPool::take_free(BitRange within, std::size_t count, WordAt candidates) {
  for (;;) {
    const BitRange run = find_run(within, count, count, candidates);
    if (run.count == 0 || free_.try_take(run)) return run;
  }
}

BitRange RegionPool::take_ready(std::size_t count) {
  const auto ready = [this](std::size_t index) { return ready_word(index); };
  const std::size_t hint = ready_hint_.get();
  const std::size_t end = high_water_.get();
  BitRange run = take_free({hint, saturating_subtract(end, hint)}, count, ready);
  if (run.count == 0) run = take_free({0, end}, count, ready);
  // With a quarantine the search goes round, so that what was freed last is taken last.
  if (run.count == 1 || (quarantine_ && run.count != 0))
    ready_hint_.set(quarantine_ ? run.end() : run.first);
  return run;
}

bool RegionPool::set_aside(std::size_t count) {
  if (!used_.add_within(count, limit(Taker::mutator))) return false;
  this_reserve.granted += count;
  this_reserve.left += count;
  return true;
}

void RegionPool::give_back(std::size_t count) {
  this_reserve.granted -= count;
  used_.subtract(saturating_subtract(this_reserve.left, this_reserve.granted));
  this_reserve.left = std::min(this_reserve.left, this_reserve.granted);
  if (this_reserve.granted == 0 && std::exchange(this_reserve, {}).is_spending) {
    threads_on_reserve_.subtract(1);
  }
  // What the inner Scope has drawn came out of its own part first.
  this_reserve.drawn_bytes = saturating_subtract(this_reserve.drawn_bytes, count * kRegionBytes);
}

std::size_t RegionPool::own_reserve() { return this_reserve.left; }
void RegionPool::forget_own_reserve() { this_reserve = {}; }
bool RegionPool::has_reserve() { return this_reserve.granted != 0; }

bool RegionPool::draw_on_reserve(std::size_t bytes) {
  if (!has_reserve()) [[likely]] {
    return false;
  }
  this_reserve.drawn_bytes += bytes;
  const std::size_t due =
      saturating_subtract(this_reserve.granted, this_reserve.drawn_bytes / kRegionBytes);
  used_.subtract(saturating_subtract(this_reserve.left, due));
  this_reserve.left = std::min(this_reserve.left, due);
  return due != 0;
}

bool RegionPool::spend_reserve(std::size_t count) {
  if (this_reserve.left < count) return false;
  this_reserve.left -= count;
  if (!std::exchange(this_reserve.is_spending, true)) threads_on_reserve_.add();
  return true;
}

bool RegionPool::open_before_taking(std::size_t count, Taker taker) {
  const std::size_t bytes = count * kRegionBytes;
  if (taker != Taker::mutator || ready_bytes() >= bytes || available_bytes(taker) < bytes) {
    return false;
  }
  const auto is_free = [this](std::size_t index) { return free_.word(index); };
  for (;;) {
    const BitRange run = find_run({0, reach_of(draining_cap())}, count, count, is_free);
    if (table_.open_regions().count(run) == run.count) return false;
    // It holds the addresses, so that nobody closes them meanwhile. They are not scarce.
    if (!free_.try_take(run)) continue;
    mutator_commits_.add();
    const TimedWait timed(Wait::commit);
    const bool is_open = table_.open(run);
    free_.set(run);
    return is_open;
  }
}

RegionPool::Run RegionPool::take(std::size_t count, Taker taker) {
  // Others could empty the regions of a short run, so a reserve pays for one only as a last resort.
  const bool is_paid = count > kLongestSharedRun && spend_reserve(count);
  if (!is_paid && !used_.add_within(count, limit(taker)) && !spend_reserve(count)) return {};
  // The collector replaces what it takes, or a burst of copying would leave mutators to commit.
  if (taker == Taker::collector && ready_bytes() < 2 * step_bytes()) commit_some();
  if (quarantine_ && ready_bytes() < Quarantine::kBytes) commit_some();
  BitRange run = take_ready(count);
  std::optional<TimedWait> timed;
  if (run.count == 0) {
    if (taker == Taker::mutator) {
      mutator_commits_.add();
      timed.emplace(Wait::commit);
    } else if (count == 1 && commit_some()) {
      run = take_ready(1);  // a whole step keeps the huge page whole, and serves the next takers
    }
  }
  if (run.count == 0) {
    run = take_free({0, reach_of(draining_cap())}, count,
                    [this](std::size_t index) { return free_.word(index); });
  }
  if (run.count == 0) {
    used_.subtract(count);
    return {};
  }

  const std::size_t vacant = count - committed_.count(run);
  // A mutator that has outrun the pager takes the faults of a region one by one, as it fills the
  // pages. All at once, they would stall a single allocation for hundreds of times as long.
  const Faults faults = taker == Taker::mutator && count == 1 ? Faults::on_use : Faults::now;
  if (vacant != 0 && !commit_for_taker(run, vacant, faults)) {
    free_.set(run);
    used_.subtract(count);
    return {};
  }

  for (std::uint32_t offset = 1; offset < count; ++offset) {
    table_[run.first + offset].run_offset = offset;
  }
  if (quarantine_) quarantine_->discharge(table_.memory(run));
  unpoison(table_.memory(run));
  Region& region = table_[run.first];
  region.run_length = static_cast<std::uint32_t>(count);
  region.birth_cycle = cycle();
  return {&region, vacant == count};
}

void RegionPool::free(Region& region) {
  const BitRange run{table_.index_of(region), region.run_length};
  poison(table_.memory(run));
  if (quarantine_) quarantine_->admit(table_.memory(run), cap_.get() / kRegionBytes / 4);
  // Relaxed throughout: only the collector walks the table, and `free_` publishes to takers.
  for (std::size_t index = run.first; index < run.end(); ++index) {
    table_[index].space.store(nullptr, std::memory_order_relaxed);
    table_[index].closed.store(false, std::memory_order_relaxed);
    static_cast<RegionUse&>(table_[index]) = {};
  }
  free_.set(run);
  used_.subtract(run.count);
  if (!quarantine_) ready_hint_.set(std::min(ready_hint_.get(), run.first));
}

void RegionPool::apply_poison(Bytes memory) const {
  if (overwrites_) {
    sanitizer::allow(memory);
    std::memset(memory.data(), kPoisonByte, memory.size());
    sanitizer::release(this);
  }
  sanitizer::forbid(memory);
}

bool RegionPool::commit_for_taker(BitRange run, std::size_t vacant, Faults faults) {
  const std::size_t cap = draining_cap();
  const std::size_t budget = budget_of(cap);
  const std::size_t bytes = vacant * kRegionCost;
  const bool is_held = hold_making_way(bytes, saturating_subtract(budget, slack_of(cap))) ||
                       hold_making_way(bytes, budget);
  return is_held && commit(run, vacant, faults);
}

// The caller has taken `run` from `free_`, and holds the bytes of its `vacant` regions. Returns
// false, and lets go of those bytes, if the kernel refuses.
bool RegionPool::commit(BitRange run, std::size_t vacant, Faults faults) {
  // The pager may have been woken during its core's rest, or have slept while a mutator came there.
  if (faults == Faults::now) give_way();
  const bool wants_huge = faults == Faults::now && step() > 1;
  Prefault prefault(wants_huge ? table_.memory(run) : Bytes{}, huge_fault_time_);
  while (!table_.open(run)) {
    if (close_some()) continue;
    open_failures_.add();
    side_memory_bytes.held().subtract(vacant * kRegionCost);
    return false;
  }
  committed_count_.add(vacant);
  const auto is_vacant = [this](std::size_t index) { return ~committed_.word(index); };
  for (BitRange part; (part = find_run(run, 1, run.count, is_vacant)).count != 0;) {
    if (quarantine_) quarantine_->discharge(table_.memory(part));
    if (faults == Faults::now) {
      prefault.touch(table_.memory(part));
      // Bits that share a page with another region's are live, so they cannot be written here.
      if (!bits_share_pages_) prefault.touch(table_.side_memory(part));
    }
    if (is_locked_) lock(part);
    committed_.set(part);
  }
  high_water_.raise_to(run.end());
  return true;
}

void RegionPool::lock(BitRange regions) {
  const RightOfWay right_of_way;
  if (arch::lock_pages(table_.memory(regions)) != 0 ||
      arch::lock_pages(table_.side_memory(regions)) != 0) {
    lock_failures_.add();
  }
}

// One thread at a time, because the cap has one step of slack for regions that are counted and not
// yet ready. Another does not wait: it commits just what it takes. Relaxed: the flag guards no
// data.
bool RegionPool::commit_some() {
  if (is_committing_.exchange(true, std::memory_order_relaxed)) return false;
  const bool committed = commit_step();
  is_committing_.store(false, std::memory_order_relaxed);
  return committed;
}

bool RegionPool::commit_step() {
  const std::size_t cap = cap_.get();
  const std::size_t budget = saturating_subtract(budget_of(cap), slack_of(cap));
  std::size_t count = step_for(cap);
  if (!hold_within(count * kRegionCost, budget)) {
    count = 1;
    if (!hold_within(kRegionCost, budget)) return false;
  }
  const BitRange run = take_free({0, reach_of(cap)}, count, [&](std::size_t index) {
    const std::uint64_t vacant = free_.word(index) & ~committed_.word(index);
    return count == 1 ? vacant : whole_sections(vacant);
  });
  // Another thread may have committed some of them between the search and the taking.
  const std::size_t vacant = run.count - committed_.count(run);
  side_memory_bytes.held().subtract((count - vacant) * kRegionCost);
  if (run.count == 0) return false;
  const bool committed = commit(run, vacant, Faults::now);
  free_.set(run);
  return committed;
}

// A process may have only so many mappings, and each closed gap takes four. So the more gaps there
// are, the longer a new one must be, and their number follows the logarithm of the heap's size.
bool RegionPool::close_some() {
  const AtomicBitmap& open = table_.open_regions();
  const std::size_t end = align_up(high_water_.get(), kWordBits);
  std::size_t gaps = 0;
  for (std::size_t index = 0, carry = 0; index < end / kWordBits; ++index) {
    const std::uint64_t closed = ~open.word(index);
    gaps += count_bits(closed & ~((closed << 1) | carry));
    carry = closed >> (kWordBits - 1);
  }
  const std::size_t shortest_gap = kRegionsPerSection << std::min<std::size_t>(gaps / 4, 32);

  const auto is_unused = [&](std::size_t index) {
    return whole_sections(open.word(index) & free_.word(index) & ~committed_.word(index));
  };
  for (BitRange run;
       (run = find_run({run.end(), end - run.end()}, 1, end, is_unused)).count != 0;) {
    const bool widens_gap = (run.first != 0 && !open.test(run.first - 1)) ||
                            run.end() == table_.size() || !open.test(run.end());
    if (!widens_gap && run.count < shortest_gap) continue;
    // Nobody can take them meanwhile, and under `ulimit -v` they may be all the spare addresses.
    run.count = std::min(run.count, align_up(reach_of(draining_cap()) / 32, kRegionsPerSection));
    if (!free_.try_take(run)) continue;
    // Another thread may have committed some of them between the search and the taking.
    const bool is_vacant = committed_.count(run) == 0;
    if (is_vacant) table_.close(run);
    free_.set(run);
    if (is_vacant) return true;
  }
  return false;
}

bool RegionPool::release(std::size_t most) {
  const std::size_t whole_step = step();
  for (std::size_t index = divide_up(high_water_.get(), kWordBits); index > 0;) {
    const std::uint64_t ready = ready_word(index - 1);
    if (ready == 0) {
      --index;
      continue;
    }
    // The highest ready regions, within one step.
    const std::size_t last = kWordBits - 1 - static_cast<std::size_t>(std::countl_zero(ready));
    std::size_t first = last;
    while (first % whole_step != 0 && last - first + 1 < most && (ready & bit(first - 1)) != 0) {
      --first;
    }
    const BitRange run{((index - 1) * kWordBits) + first, last - first + 1};
    if (!free_.try_take(run)) continue;

    // It fails if another thread released some of them between the search and the taking.
    const bool released = committed_.try_take(run);
    if (released) {
      const RightOfWay right_of_way;
      for (const Bytes memory : {table_.memory(run), table_.side_memory(run)}) {
        if (is_locked_) arch::unlock_pages(memory);
        arch::release_pages(memory);
      }
      committed_count_.subtract(run.count);
      side_memory_bytes.held().subtract(run.count * kRegionCost);
      end_draining_if_done();
    }
    free_.set(run);
    if (released) return true;
  }
  return false;
}

}  // namespace tandem::detail
