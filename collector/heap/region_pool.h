#pragma once

// The pool lends free regions to the spaces, and enforces the cap. A free region is ready
// (committed) or vacant (given back to the OS). Every function is lock-free, and any thread may
// call all but free().
//
// The cap is divided, from the bottom, into: the table of records; side memory and the mutators'
// regions; the reserve for ToSpace; and one step of slack. The slack serves a taker whose regions
// the pager is still committing, and the side memory of a heap whose regions are all in use.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "arch/linux/sanitizers.h"
#include "collector/heap/prefault.h"
#include "collector/heap/quarantine.h"
#include "collector/heap/region_table.h"
#include "collector/support/atomic_bitmap.h"
#include "collector/support/counter.h"
#include "collector/support/side_memory.h"

namespace tandem::detail {

// Mutators cannot take the last few regions: without ToSpace a full heap could never be compacted.
enum class Taker : std::uint8_t { mutator, collector };

class RegionPool final : private SideMemory::Keeper {
 public:
  struct Settings {
    std::size_t cap_bytes;
    std::size_t address_space_bytes;
    bool huge_pages;
    bool poison;
    std::size_t ceiling_bytes = cap_bytes;  // the most that set_cap() may be given
  };

  // Spare addresses cost nothing, and let a large body find adjacent regions in a scattered heap.
  static constexpr std::size_t kAddressesPerByte = 4;

  struct Residency {
    std::size_t prefault_bytes = 0;
    std::size_t kept_bytes = 0;  // no less stays committed, if the cap allows
    bool is_locked = false;
  };

  struct Run {
    Region* region = nullptr;  // null at the cap
    bool is_zeroed = false;
  };

  explicit RegionPool(const Settings& settings);
  RegionPool(const RegionPool&) = delete;
  RegionPool& operator=(const RegionPool&) = delete;
  ~RegionPool();

  [[nodiscard]] const RegionTable& table() const { return table_; }

  // Before any other use. Throws std::system_error if the kernel would not lock up to the ceiling.
  void set_residency(const Residency& residency);

  // Releases the ready regions that do not fit. If those in use do not fit either, mutators get no
  // more until they do. The former cap goes on bounding the collector and side memory meanwhile,
  // because it may take a compaction to get there.
  void set_cap(std::size_t cap_bytes);
  [[nodiscard]] std::size_t cap_bytes() const { return cap_.get(); }

  // Takes `count` adjacent regions and commits them. The caller fills in the record, and then sets
  // the space of each region.
  Run take(std::size_t count, Taker taker);
  void free(Region& region);

  // Before a mutator takes regions whose room it will share. If their addresses are closed, this
  // opens them and returns true, and the thread should then look again for room that others have
  // made. A crowd may sleep in that call, and would empty the pool if each held its regions there.
  bool open_before_taking(std::size_t count, Taker taker);

  // A reserve: regions that count as in use, and that the calling thread gets when there are no
  // others. give_back() returns what is left of `count`.
  bool set_aside(std::size_t count);
  void give_back(std::size_t count);
  static std::size_t own_reserve();
  static void forget_own_reserve();
  // The calling thread has been handed `bytes`. Returns whether its reserve covers them, and if so
  // makes good from that what it has taken from the others.
  bool draw_on_reserve(std::size_t bytes);
  // Whether another thread is living on its reserve. The calling one must then leave the holes
  // alone too, or it could empty each region that the other takes.
  [[nodiscard]] bool is_left_to_reserves() const {
    return threads_on_reserve_.get() != 0 && !has_reserve() && available_bytes(Taker::mutator) == 0;
  }

  // Memory has just become free: `stress` overwrites it, and ASan reports any use of it.
  void poison(Bytes memory) const {
    if (poisons_) [[unlikely]] {
      apply_poison(memory);
    }
  }
  [[nodiscard]] bool poisons() const { return poisons_; }

  // Whether a Scope's garbage should stay poisoned until a cycle frees it, so that a late use of it
  // shows. `stress` gives that up before it could cause a bad_alloc, or take much memory.
  [[nodiscard]] bool keeps_poison() const {
    return poisons_ &&
           (!quarantine_ || used_bytes() < std::min(capacity_bytes() / 2, 16 * Quarantine::kBytes));
  }

  // Free memory is about to be used again.
  void unpoison(Bytes memory) const {
    sanitizer::acquire(this);
    sanitizer::allow(memory);
  }

  // Every address that has ever been in use.
  [[nodiscard]] Bytes touched_memory() const {
    return table_.memory(BitRange{0, high_water_.get()});
  }

  [[nodiscard]] std::size_t touched_regions() const { return high_water_.get(); }

  // Each makes one small step, and returns false if there was none to make.
  bool commit_some();
  bool release_some() { return release(step()); }
  bool release_unless_kept() {
    return (kept_regions_ == 0 || committed_count_.get() >= kept_regions_ + step()) &&
           release_some();
  }
  bool close_some();  // sections that are wholly vacant

  // Calls `function(Region&)` for the first region of each run that is in use.
  template <class Function>
  void for_each_region(Function function) const {
    for (std::size_t index = 0, end = touched_regions(); index < end; ++index) {
      Region& region = table_[index];
      if (region.current_space() != nullptr && region.run_offset == 0) function(region);
    }
  }

  void start_cycle(std::uint32_t cycle) { cycle_.set(cycle); }
  [[nodiscard]] std::uint32_t cycle() const { return static_cast<std::uint32_t>(cycle_.get()); }

  // What mutators could have in use at once.
  [[nodiscard]] std::size_t capacity_bytes() const { return limit(Taker::mutator) * kRegionBytes; }
  [[nodiscard]] std::size_t used_bytes() const { return used_.get() * kRegionBytes; }
  [[nodiscard]] std::size_t available_bytes(Taker taker) const {
    return saturating_subtract(limit(taker), used_.get()) * kRegionBytes;
  }
  [[nodiscard]] std::size_t ready_bytes() const {
    return saturating_subtract(committed_count_.get(), used_.get()) * kRegionBytes;
  }
  [[nodiscard]] std::size_t committed_bytes() const;
  [[nodiscard]] bool is_over_cap() const { return committed_count_.get() > regions_in(cap_.get()); }
  // Counted afresh from the records, for the check of an invariant.
  [[nodiscard]] bool regions_in_use_fit_the_cap() const;
  [[nodiscard]] std::size_t step_bytes() const { return step() * kRegionBytes; }
  [[nodiscard]] std::size_t mutator_commits() const { return mutator_commits_.get(); }
  [[nodiscard]] std::size_t refused_handles() const { return refused_handles_.get(); }
  [[nodiscard]] std::size_t lock_failures() const { return lock_failures_.get(); }
  [[nodiscard]] std::size_t open_failures() const { return open_failures_.get(); }

 private:
  [[nodiscard]] std::size_t step() const { return step_for(cap_.get()); }
  [[nodiscard]] std::size_t step_for(std::size_t cap) const;
  [[nodiscard]] std::size_t draining_cap() const { return std::max(cap_.get(), former_cap_.get()); }
  [[nodiscard]] std::size_t reach_of(std::size_t cap) const;
  [[nodiscard]] std::size_t budget_of(std::size_t cap) const;
  [[nodiscard]] std::size_t slack_of(std::size_t cap) const;
  [[nodiscard]] std::size_t regions_in(std::size_t cap) const;
  [[nodiscard]] std::size_t own_side_bytes() const;
  [[nodiscard]] std::size_t limit(Taker taker) const;
  bool hold_within(std::size_t bytes, std::size_t budget);
  bool hold_making_way(std::size_t bytes, std::size_t budget);
  bool try_hold(std::size_t bytes, SideUse use) override;
  void end_draining_if_done();

  [[nodiscard]] std::uint64_t ready_word(std::size_t index) const {
    return free_.word(index) & committed_.word(index);
  }
  static bool has_reserve();
  bool spend_reserve(std::size_t count);
  template <class WordAt>
  BitRange take_free(BitRange within, std::size_t count, WordAt candidates);
  BitRange take_ready(std::size_t count);
  enum class Faults : std::uint8_t { now, on_use };
  bool commit_for_taker(BitRange run, std::size_t vacant, Faults faults);
  bool commit(BitRange run, std::size_t vacant, Faults faults);
  void lock(BitRange regions);
  bool release(std::size_t most);
  bool commit_step();
  void apply_poison(Bytes memory) const;

  // Handles and thread records outlive a Heap, and a larger one may have left more than this cap.
  const std::size_t inherited_side_bytes_ = side_memory_bytes.get();
  RegionTable table_;
  const bool huge_pages_;
  const bool bits_share_pages_ = arch::page_bytes() > sizeof(RegionBits);
  const bool overwrites_;
  const bool poisons_;
  const std::size_t ceiling_bytes_;
  Counter cap_;
  Counter former_cap_;  // above `cap_` from when that is lowered until the heap fits in it
  std::size_t kept_regions_ = 0;
  bool is_locked_ = false;

  std::optional<Quarantine> quarantine_;  // under `stress`

  AtomicBitmap free_;
  AtomicBitmap committed_;  // a bit changes only while its region is taken out of `free_`
  std::atomic<bool> is_committing_{false};
  HugeFaultTime huge_fault_time_;
  Counter used_;
  Counter threads_on_reserve_;
  Counter committed_count_;
  Counter high_water_;  // no region from here up has ever been committed
  Counter ready_hint_;  // where the last search for a ready region ended
  Counter cycle_;
  Counter mutator_commits_;
  Counter refused_handles_;
  Counter lock_failures_;
  Counter open_failures_;
};

}  // namespace tandem::detail
