#pragma once

#include <array>
#include <cstddef>

#include "collector/heap/counter.h"
#include "collector/heap/index_stack.h"
#include "collector/heap/region_table.h"

namespace tandem::detail {

// Regions that have room. A thread pops one, carves from it undisturbed, and pushes it back; a
// thread that comes meanwhile takes another, so nobody waits.
//
// There are two stacks so that a sweep can go through the list without ever emptying it.
class OpenRegions {
 public:
  Region* pop(const RegionTable& table) {
    const std::size_t current = current_.get();
    Region* region = pop_from(current, table);
    return region != nullptr ? region : pop_from(current ^ 1, table);
  }

  // Lists the region, or closes it if it is full.
  void put_back(Region& region, const RegionTable& table) {
    if (region.free_bytes == 0) {
      region.close();
      return;
    }
    // Relaxed: only the collector reads it, and only the collector finds it set.
    region.closed.store(false, std::memory_order_relaxed);
    free_bytes_.add(region.free_bytes);
    stacks_[current_.get()].push(table.index_of(region), region.next);
  }

  // The collector's. After begin_sweep(), pop_unswept() gives the regions that were listed then.
  void begin_sweep() { current_.set(current_.get() ^ 1); }
  Region* pop_unswept(const RegionTable& table) { return pop_from(current_.get() ^ 1, table); }

  [[nodiscard]] std::size_t free_bytes() const { return free_bytes_.get(); }

 private:
  Region* pop_from(std::size_t stack, const RegionTable& table) {
    const auto index =
        stacks_[stack].pop([&](std::uint32_t at) -> auto& { return table[at].next; });
    if (!index) return nullptr;
    free_bytes_.subtract(table[*index].free_bytes);
    return &table[*index];
  }

  std::array<IndexStack, 2> stacks_{};
  Counter current_;  // a stale value only puts off one region's sweep
  Counter free_bytes_;
};

}  // namespace tandem::detail
