// Each thread keeps a list of its blocks, which no other thread touches. A block may be freed by
// another thread, or outlive its own. The two then meet at the block's `owner` word, and whichever
// comes second gives the memory back, so neither waits.

#include "collector/mutators/scanned_blocks.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "arch/linux/sanitizers.h"
#include "arch/linux/thread.h"
#include "tandem/abi/scopes.h"

namespace tandem::detail {
namespace {

// It lies just before the memory that it describes.
struct ScannedBlock {
  static constexpr std::uintptr_t kAbandoned = 0;

  [[nodiscard]] std::byte* memory() { return reinterpret_cast<std::byte*>(this + 1); }

  // Returns true for the second caller. Release and acquire put the first one's uses of the block
  // before the second one's call of free().
  bool abandon() {
    sanitizer::release(this);
    return owner.exchange(kAbandoned, std::memory_order_acq_rel) == kAbandoned;
  }
  // Acquire, as above.
  [[nodiscard]] bool is_abandoned() const {
    return owner.load(std::memory_order_acquire) == kAbandoned;
  }
  void free() {
    sanitizer::acquire(this);
    std::free(allocation);  // NOLINT(*-no-malloc): it came from aligned_alloc
  }

  void* allocation;
  std::size_t bytes;
  ScannedBlock* next;
  ScannedBlock** link;                // what points to it in its list
  std::atomic<std::uintptr_t> owner;  // the address of that list
};

class ScannedBlocks {
 public:
  void add(ScannedBlock& block) {
    // A thread that never polls must still get rid of what other threads have freed.
    if (++count_ > 2 * count_after_pruning_) for_each([](ScannedBlock& /*block*/) {});
    block.link = &first_;
    block.next = std::exchange(first_, &block);
    if (block.next != nullptr) block.next->link = &block.next;
  }

  void remove(ScannedBlock& block) {
    --count_;
    *block.link = block.next;
    if (block.next != nullptr) block.next->link = block.link;
  }

  // Also frees the blocks that other threads have abandoned.
  template <class Function>
  void for_each(Function function) {
    for (ScannedBlock* next = first_; next != nullptr;) {
      ScannedBlock& block = *std::exchange(next, next->next);
      if (block.is_abandoned()) {
        remove(block);
        block.free();
      } else {
        function(block);
      }
    }
    count_after_pruning_ = count_;
  }

  void abandon_all() {
    for_each([this](ScannedBlock& block) {
      remove(block);
      if (block.abandon()) block.free();
    });
  }

  [[nodiscard]] bool empty() const { return first_ == nullptr; }

 private:
  ScannedBlock* first_ = nullptr;
  std::size_t count_ = 0;
  std::size_t count_after_pruning_ = 0;
};

constinit thread_local ScannedBlocks own_blocks;

}  // namespace

void* allocate_scanned(std::size_t bytes, std::size_t alignment) {
  static const arch::ThreadExitHook exit_hook([](void* /*list*/) { own_blocks.abandon_all(); });
  alignment = std::max(alignment, alignof(std::max_align_t));
  const std::size_t offset = align_up(sizeof(ScannedBlock), alignment);
  const std::size_t total = offset + align_up(bytes, alignment);
  // Most allocators have a fast path only for malloc().
  void* allocation = alignment == alignof(std::max_align_t)
                         ? std::malloc(total)  // NOLINT(*-no-malloc): it is freed as the other is
                         : std::aligned_alloc(alignment, total);
  if (allocation == nullptr) throw std::bad_alloc();
  auto* block = ::new (static_cast<std::byte*>(allocation) + offset - sizeof(ScannedBlock))
      ScannedBlock{allocation, bytes, nullptr, nullptr, address_of(&own_blocks)};
  if (own_blocks.empty()) exit_hook.arm(&own_blocks);
  own_blocks.add(*block);
  return block->memory();
}

void free_scanned(void* memory) noexcept {
  ScannedBlock& block = *(static_cast<ScannedBlock*>(memory) - 1);
  // Relaxed: if it is this thread's, this thread wrote it.
  if (block.owner.load(std::memory_order_relaxed) == address_of(&own_blocks)) {
    own_blocks.remove(block);
    block.free();
  } else if (block.abandon()) {
    block.free();
  }
}

void for_each_scanned_block(const std::function<void(std::span<const std::byte>)>& function) {
  own_blocks.for_each([&](ScannedBlock& block) { function({block.memory(), block.bytes}); });
}

}  // namespace tandem::detail
