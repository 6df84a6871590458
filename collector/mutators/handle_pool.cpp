#include "collector/mutators/handle_pool.h"

#include <new>
#include <utility>

#include "arch/cpu.h"
#include "collector/mutators/activity.h"
#include "collector/mutators/mutator.h"
#include "collector/support/bits.h"

namespace tandem::detail {
namespace {

static_assert(sizeof(HandleBlock) == alignof(HandleBlock));

constexpr std::size_t kHandlesInLine = arch::kCacheLineBytes / sizeof(Slot);
constexpr std::uint32_t kSpareBlocks = 8;
constexpr std::size_t kSlackBytes = std::size_t{64} << 10;
constexpr std::size_t kMostWithheldBytes = std::size_t{256} << 10;

constinit std::array<HandlePool, kHandleKinds> pools{};
constinit OriginTable origin_table;

std::atomic<OriginTable::Number>& origin_number_of(const Slot& handle) {
  HandleBlock& block = HandleBlock::of(&handle);
  return block.origins[static_cast<std::size_t>(&handle - block.handles.data())];
}

// Acquire orders the last uses of its handles before the release of its page.
bool is_unused(const HandleBlock& block) {
  return block.free.load(std::memory_order_acquire) == HandleBlock::kAllFree;
}

HandleCache& cache_of(Mutator& mutator, HandleKind kind) {
  return mutator.handle_caches[static_cast<std::size_t>(kind)];
}

[[gnu::always_inline]] inline Slot* take_handle(HandleKind kind, SideUse use) {
  HandleCache& cache = cache_of(*this_thread.mutator, kind);
  if (cache.free == 0) handle_pool(kind).refill(cache, kind, use);
  const std::size_t index = lowest_bit(cache.free);
  cache.free &= cache.free - 1;
  return &cache.block->handles[index];
}

}  // namespace

constinit Activity program_activity;

HandlePool& handle_pool(HandleKind kind) { return pools[static_cast<std::size_t>(kind)]; }

// Many threads never need more than a few handles. Each starts with one cache line of them, since
// every trace reads what they have cached.
[[gnu::noinline]] void HandlePool::refill(HandleCache& cache, HandleKind kind, SideUse use) {
  const bool is_first = cache.block == nullptr;
  try {
    cache = take_block(kind, use);
  } catch (const NoRoomForSideMemory&) {
    // As after any allocation that fails, the thread's next Scope waits for a cycle.
    Account& account = this_thread.mutator->account;
    account.has_failed = account.is_active = true;
    throw;
  }
  if (!is_first) return;
  const std::size_t line_end = align_up(lowest_bit(cache.free) + 1, kHandlesInLine);
  const std::uint64_t rest = cache.free & ~mask_of({0, line_end});
  cache.free &= ~rest;
  if (rest != 0) give_back(*cache.block, rest);
}

HandleCache HandlePool::take_block(HandleKind kind, SideUse use) {
  do {
    if (const auto index = take_with_free_handles()) {
      HandleBlock& block = blocks_[*index];
      sanitizer::acquire(&blocks_);
      // Acquire orders each handle's last use before its next. Release orders our pop before the
      // push by whoever next finds the word zero.
      return {&block, block.free.exchange(0, std::memory_order_acq_rel)};
    }
  } while (try_reuse_page(kind, use));
  map_spare_blocks();
  return append_block(kind, use);
}

void HandlePool::map_spare_blocks() { blocks_.map_element(blocks_.size() + kSpareBlocks); }

bool HandlePool::try_refill_from_spares(HandleCache& cache, HandleKind kind) noexcept {
  try {
    cache = append_block(kind, SideUse::essential);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

std::optional<std::uint32_t> HandlePool::pop_listed() {
  return with_free_handles_.pop(
      [this](std::uint32_t index) -> auto& { return blocks_[index].next; });
}

// It looks where shrink() moves blocks, in the order in which it moves them. A stale read may miss
// some that have just moved, which harms none of them.
std::optional<std::uint32_t> HandlePool::take_with_free_handles() {
  if (const auto index = pop_listed()) return index;
  if (const auto index = unlisted_.take_lowest()) return static_cast<std::uint32_t>(*index);
  return pop_listed();
}

HandleCache HandlePool::append_block(HandleKind kind, SideUse use) {
  const std::uint32_t index = blocks_.append(use);
  charged_bytes_.add(sizeof(HandleBlock));
  HandleBlock& block = blocks_[index];
  block.index = index;
  block.kind = kind;
  return {&block, HandleBlock::kAllFree};
}

// Lists the blocks of one released page. Returns false if there is none.
bool HandlePool::try_reuse_page(HandleKind kind, SideUse use) {
  if (!released_.may_have_bits()) return false;
  side_memory_bytes.charge(arch::page_bytes(), use);
  const std::optional<std::size_t> page = released_.take_lowest();
  if (!page) {
    side_memory_bytes.subtract(arch::page_bytes());
    return false;
  }
  charged_bytes_.add(arch::page_bytes());
  const std::size_t first = *page * blocks_per_page();
  for (auto index = static_cast<std::uint32_t>(first + blocks_per_page()); index-- != first;) {
    HandleBlock& block = blocks_[index];
    block.index = index;
    block.kind = kind;
    give_back(block, HandleBlock::kAllFree);
  }
  return true;
}

// A table that is only a little too large stays, or threads would fault its pages in every cycle.
std::size_t HandlePool::pages_worth_releasing() const {
  std::size_t pages = 0;
  std::size_t unused = 0;
  for_each_page([&](std::size_t /*page*/, std::span<HandleBlock> blocks) {
    ++pages;
    unused += std::ranges::all_of(blocks, is_unused) ? 1U : 0U;
  });
  return unused > (kSlackBytes / arch::page_bytes()) + (pages / 4) ? unused : 0;
}

// A list can lose a block only at its top, so its blocks first move to a bitmap. Threads take them
// from there meanwhile. Otherwise they would grow the table, or be refused at the cap.
void HandlePool::unlist_all() {
  for (std::uint32_t most = blocks_.size(); most != 0; --most) {
    const auto index = pop_listed();
    if (!index) return;
    if (!unlisted_.try_grow_to(std::size_t{*index} + 1)) {
      with_free_handles_.push(*index, blocks_[*index].next);
      return;
    }
    unlisted_.set({*index, 1});
    give_way_after(1);
  }
}

// Returns whether the page is now the collector's alone. If not, its blocks are listed again.
bool HandlePool::withhold_if_unused(std::size_t page, std::span<HandleBlock> blocks) {
  std::size_t index = page * blocks_per_page();
  for (HandleBlock& block : blocks) block.is_withheld = unlisted_.try_take(index++);
  const bool goes =
      blocks.size() == blocks_per_page() &&
      std::ranges::all_of(
          blocks, [](const HandleBlock& block) { return block.is_withheld && is_unused(block); }) &&
      released_.try_grow_to(page + 1);
  for (HandleBlock& block : blocks) {
    if (!std::exchange(block.is_withheld, false)) continue;
    if (goes) {
      block.free.store(0, std::memory_order_relaxed);  // release() publishes it
    } else {
      with_free_handles_.push(block.index, block.next);
    }
  }
  return goes;
}

void HandlePool::shrink() {
  const std::size_t unused = pages_worth_releasing();
  if (unused == 0) return;
  unlist_all();

  // Each release interrupts every running thread, so adjacent pages go together. But no thread can
  // use them until then, so a run is short, and at most half of those that were unused.
  const std::size_t longest = std::min(unused / 2, kMostWithheldBytes / arch::page_bytes());
  BitRange run;
  for_each_page([&](std::size_t page, std::span<HandleBlock> blocks) {
    if (run.count == longest || page != run.end() ||
        blocks.data() != first_block_of(run.first) + (run.count * blocks_per_page())) {
      release(std::exchange(run, {page, 0}));
    }
    if (withhold_if_unused(page, blocks)) ++run.count;
  });
  release(run);
}

void HandlePool::release(BitRange pages) {
  if (pages.count == 0) return;
  const std::span blocks(first_block_of(pages.first), pages.count * blocks_per_page());
  arch::release_pages(std::as_writable_bytes(blocks));
  uncharge(blocks.size_bytes());
  released_.set(pages);
}

// The pages of an earlier Heap were never counted against this one's cap, so they make no room.
void HandlePool::uncharge(std::size_t bytes) {
  bytes = std::min(bytes, charged_bytes_.get());
  charged_bytes_.subtract(bytes);
  side_memory_bytes.subtract(bytes);
}

void HandlePool::give_back(HandleBlock& block, std::uint64_t mask) {
  // Both orders pair with the exchange in take_block().
  if (block.free.fetch_or(mask, std::memory_order_acq_rel) == 0) {
    with_free_handles_.push(block.index, block.next);
  }
}

Slot* new_handle(HandleKind kind) { return take_handle(kind, SideUse::handles); }

Slot* new_handle_from(Origin origin, HandleKind kind) {
  Slot* handle = take_handle(kind, SideUse::handles);
  origin_number_of(*handle).store(origin_table.number_of(origin), std::memory_order_relaxed);
  return handle;
}

Slot* new_essential_handle(HandleKind kind) {
  Slot* handle = take_handle(kind, SideUse::essential);
  origin_number_of(*handle).store(OriginTable::Number::unknown, std::memory_order_relaxed);
  return handle;
}

Origin origin_of(const Slot& handle) {
  return origin_table[origin_number_of(handle).load(std::memory_order_relaxed)];
}

void set_origin(Slot& handle, Origin origin) noexcept {
  if (!origin.is_name() && origin_of(handle).is_name()) return;
  origin_number_of(handle).store(origin_table.number_of(origin), std::memory_order_relaxed);
}

bool take_spare_handles(HandleKind kind) noexcept {
  return handle_pool(kind).try_refill_from_spares(cache_of(*this_thread.mutator, kind), kind);
}

void clear_handle(Slot& handle) noexcept {
  handle.poke(StoredWord::null);
  program_activity.note();
}

void delete_handle(Slot* handle) noexcept {
  clear_handle(*handle);
  HandleBlock& block = HandleBlock::of(handle);
  const std::uint64_t mask = bit(static_cast<std::size_t>(handle - block.handles.data()));
  Mutator* mutator = this_thread.mutator;
  if (mutator != nullptr && cache_of(*mutator, block.kind).block == &block) {
    cache_of(*mutator, block.kind).free |= mask;
  } else {
    handle_pool(block.kind).give_back(block, mask);
  }
}

void shrink_handle_pools() {
  for (HandlePool& pool : pools) pool.shrink();
}

void clear_all_handles() {
  for (HandlePool& pool : pools) {
    pool.forget_charges();
    pool.for_each([](Slot& handle) { handle.poke(StoredWord::null); });
  }
}

}  // namespace tandem::detail
