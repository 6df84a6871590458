#pragma once

// A sequential store buffer for the remembered set: room for the old slots in which threads store
// young objects between two young cycles. Each thread fills a piece of its own, its slot stream.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>

#include "collector/support/counter.h"
#include "collector/support/side_memory.h"
#include "collector/workers/give_way.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {

// Its entries are plain memory. A grace period stands between the last write and the collector's
// reading, and another phase between that and the next write.
class SlotLog {
 public:
  explicit SlotLog(std::size_t entries) : entries_(entries) {}

  // Never waits. It is empty if the log is full, which then counts as incomplete.
  std::span<const Slot*> new_stream(std::size_t entries) {
    const std::size_t end = dealt_.add(entries);
    if (end > entries_.size()) return {};
    return entries_.subspan(end - entries, entries);
  }

  [[nodiscard]] bool is_half_full() const { return 2 * dealt_.get() > entries_.size(); }
  [[nodiscard]] bool is_complete() const { return dealt_.get() <= entries_.size(); }

  // The collector's, once no Scope writes here. Calls `function(const Slot*)` for each entry.
  template <class Function>
  void for_each(Function function) const {
    for (const Slot* slot : entries_.first(used_entries())) {
      if (slot != nullptr) function(slot);
      give_way_after(1);
    }
  }
  void clear() {
    constexpr std::size_t kEntriesOfStep = 64;
    for (std::size_t at = 0, end = used_entries(); at < end; at += kEntriesOfStep) {
      std::ranges::fill(entries_.subspan(at, std::min(end - at, kEntriesOfStep)), nullptr);
      give_way_after(1);
    }
    dealt_.set(0);
  }

 private:
  [[nodiscard]] std::size_t used_entries() const { return std::min(dealt_.get(), entries_.size()); }

  SideTable<const Slot*> entries_;
  Counter dealt_;
};

}  // namespace tandem::detail
