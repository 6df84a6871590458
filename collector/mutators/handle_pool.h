#pragma once

// The tables of handles (tandem/abi/handles.h), one for each kind, which a trace reads to find its
// roots. A thread takes a block's free handles at once, and deals them out with no atomic
// operation. The collector gives pages with no handle in use back to the OS, and walks skip them.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arch/linux/pages.h"
#include "collector/heap/region_table.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/origin_table.h"
#include "collector/support/bits.h"
#include "collector/support/counter.h"
#include "collector/support/growing_bitmap.h"
#include "collector/support/index_stack.h"
#include "collector/support/stable_table.h"
#include "collector/workers/give_way.h"
#include "tandem/abi/handles.h"

namespace tandem::detail {

// Aligned to its size, so that a handle leads to its block.
struct alignas(512) HandleBlock {
  static constexpr std::size_t kHandles = 48;
  static constexpr std::uint64_t kAllFree = mask_of({0, kHandles});

  std::array<Slot, kHandles> handles;  // a free one holds null
  // Of Roots and Pins. Relaxed: a walk that reads one too early only names the wrong origin.
  std::array<std::atomic<OriginTable::Number>, kHandles> origins;
  // The free handles that no thread has cached. Whoever makes it nonzero lists the block.
  std::atomic<std::uint64_t> free;
  IndexStack::Link next;
  std::uint32_t index;
  HandleKind kind;
  bool is_withheld;  // HandlePool::shrink() has it to itself

  static HandleBlock& of(const Slot* handle) {
    return *pointer_at<HandleBlock>(address_of(handle) & ~(alignof(HandleBlock) - 1));
  }
};

// Free handles of one block that one thread has to itself.
struct HandleCache {
  HandleBlock* block;
  std::uint64_t free;
};

// The handles of one kind. Taking one and giving it back are lock-free, on any thread.
class HandlePool {
 public:
  // Throws std::bad_alloc if the cap or the OS refuses memory.
  void refill(HandleCache& cache, HandleKind kind, SideUse use);

  // A table is mapped a few blocks further than refill() will go, for the end of a Scope, which
  // cannot throw. The first maps those of an empty table, and the second takes one if it can.
  void map_spare_blocks();
  bool try_refill_from_spares(HandleCache& cache, HandleKind kind) noexcept;

  // The handles in `mask` hold null.
  void give_back(HandleBlock& block, std::uint64_t mask);

  // Calls `function(Slot&)` for every handle that is not null. It may miss one that is filled
  // meanwhile; the store barrier covers those.
  template <class Function>
  void for_each(Function function) const {
    for_each_page([&](std::size_t /*page*/, std::span<HandleBlock> blocks) {
      for (HandleBlock& block : blocks) {
        for (Slot& handle : block.handles) {
          if (handle.peek() != StoredWord::null) function(handle);
        }
      }
    });
  }

  // As for_each(), and deletes the handles for which `function` returns true, a block at a time.
  // It goes backwards, because the last block that is given back is the first to be used again. So
  // handles stay in about the order of their objects' births, which suits the cache.
  template <class Function>
  void delete_if(Function function) {
    const std::size_t per_page = blocks_per_page();
    for (std::uint32_t number = blocks_.size(); number-- != 0;) {
      const std::size_t page = number / per_page;
      if ((released_.word(page / kWordBits) & bit(page)) != 0) {
        number = static_cast<std::uint32_t>(page * per_page);
        continue;
      }
      give_way_after(HandleBlock::kHandles);
      HandleBlock& block = blocks_[number];
      std::uint64_t deleted = 0;
      for (std::size_t index = block.handles.size(); index-- != 0;) {
        Slot& handle = block.handles[index];
        if (handle.peek() == StoredWord::null || !function(handle)) continue;
        handle.clear();
        deleted |= bit(index);
      }
      if (deleted == 0) continue;
      give_back(block, deleted);
      program_activity.note();
    }
  }

  // The collector's. Releases the unused pages, if they are a good part of the table.
  void shrink();

  // For the end of a Heap. What the table holds now is not charged to the next.
  void forget_charges() { uncharge(charged_bytes_.get()); }

 private:
  static std::size_t blocks_per_page() { return arch::page_bytes() / sizeof(HandleBlock); }

  // No page spans two segments of the table, since the first of those has 64 KiB.
  [[nodiscard]] HandleBlock* first_block_of(std::size_t page) const {
    return &blocks_[static_cast<std::uint32_t>(page * blocks_per_page())];
  }

  // Calls `function(page, blocks)` for each page that is not released. The last may be short.
  // A page's bit is cleared before any of its handles is filled, so whoever must see the handle
  // sees that too.
  template <class Function>
  void for_each_page(Function function) const {
    const std::size_t count = blocks_.size();
    const std::size_t per_page = blocks_per_page();
    for_each_word({0, divide_up(count, per_page)}, [&](std::size_t index, std::uint64_t mask) {
      for (std::uint64_t pages = mask & ~released_.word(index); pages != 0; pages &= pages - 1) {
        const std::size_t page = (index * kWordBits) + lowest_bit(pages);
        function(page,
                 std::span(first_block_of(page), std::min(per_page, count - (page * per_page))));
        give_way_after(per_page * HandleBlock::kHandles / 8);
      }
    });
  }

  HandleCache take_block(HandleKind kind, SideUse use);
  std::optional<std::uint32_t> pop_listed();
  std::optional<std::uint32_t> take_with_free_handles();
  bool try_reuse_page(HandleKind kind, SideUse use);
  HandleCache append_block(HandleKind kind, SideUse use);
  [[nodiscard]] std::size_t pages_worth_releasing() const;
  void unlist_all();
  bool withhold_if_unused(std::size_t page, std::span<HandleBlock> blocks);
  void release(BitRange pages);
  void uncharge(std::size_t bytes);

  StableTable<HandleBlock> blocks_;
  IndexStack with_free_handles_;
  GrowingBitmap unlisted_;  // the blocks that shrink() has taken off that list, and not yet judged
  GrowingBitmap released_;  // pages
  Counter charged_bytes_;   // to the present Heap
};

HandlePool& handle_pool(HandleKind kind);

// Of a Root's or a Pin's handle.
Origin origin_of(const Slot& handle);

// As new_handle(), but the cap does not refuse it.
Slot* new_essential_handle(HandleKind kind);

// For when that has thrown. Returns whether the calling thread now has some spare handles.
bool take_spare_handles(HandleKind kind) noexcept;

// For the collector, at the end of a cycle.
void shrink_handle_pools();

// For the collector. Calls `function(const Object*)` for the object of each Pin.
template <class Function>
void for_each_pinned_object(const RegionTable& table, Function function) {
  handle_pool(HandleKind::pin).for_each([&](const Slot& handle) {
    const StoredWord word = handle.peek();
    if (table.contains(word)) function(table.object_at(word));
  });
}

// For the end of a Heap: Roots and Pins that outlive it hold null.
void clear_all_handles();

}  // namespace tandem::detail
