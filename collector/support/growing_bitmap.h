#pragma once

// A bitmap beside a StableTable, whose set bits stand for things that any thread may take without a
// lock. Only one thread at a time grows it and sets bits.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>

#include "arch/linux/sanitizers.h"
#include "collector/support/bits.h"
#include "collector/support/side_memory.h"
#include "collector/support/stable_table.h"

namespace tandem::detail {

class GrowingBitmap {
 public:
  // Returns false if the OS refuses the memory.
  [[nodiscard]] bool try_grow_to(std::size_t bits) noexcept {
    try {
      while (std::size_t{words_.size()} * kWordBits < bits) words_.append(SideUse::essential);
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }

  // Zero beyond the end. Relaxed: it hands nothing over.
  [[nodiscard]] std::uint64_t word(std::size_t index) const {
    return index < words_.size() ? word_at(index).load(std::memory_order_relaxed) : 0;
  }

  // Relaxed, as word() is.
  [[nodiscard]] bool may_have_bits() const {
    return start_.load(std::memory_order_relaxed).word < words_.size();
  }

  void set(BitRange range) {
    sanitizer::release(this);
    for_each_word(range, [this](std::size_t index, std::uint64_t mask) {
      // Release hands the things, as this thread left them, to whoever takes them.
      word_at(index).fetch_or(mask, std::memory_order_release);
    });
    // Relaxed: any value that it may read is right about the bits that were set before these.
    const Start seen = start_.load(std::memory_order_relaxed);
    const auto first = static_cast<std::uint32_t>(range.first / kWordBits);
    // Release: a search that reads this sees the bits, and so cannot move the start past them.
    start_.store({std::min(seen.word, first), seen.changes + 1}, std::memory_order_release);
  }

  [[nodiscard]] bool try_take(std::size_t index) {
    if ((word(index / kWordBits) & bit(index)) == 0) return false;
    // Acquire pairs with set().
    const std::uint64_t seen =
        word_at(index / kWordBits).fetch_and(~bit(index), std::memory_order_acquire);
    sanitizer::acquire(this);
    return (seen & bit(index)) != 0;
  }

  std::optional<std::size_t> take_lowest() {
    for (;;) {
      Start seen = start_.load(std::memory_order_acquire);  // pairs with set()
      const std::uint32_t end = words_.size();
      std::uint32_t index = seen.word;
      std::uint64_t bits = 0;
      while (index < end && (bits = word(index)) == 0) ++index;
      // Relaxed: it publishes nothing, and fails if bits have been set since the search began.
      if (index != seen.word) {
        start_.compare_exchange_strong(seen, {index, seen.changes}, std::memory_order_relaxed);
      }
      if (bits == 0) return std::nullopt;
      const std::size_t lowest = (std::size_t{index} * kWordBits) + lowest_bit(bits);
      if (try_take(lowest)) return lowest;
    }
  }

 private:
  // Where a search starts: the words before this one are zero.
  struct alignas(std::uint64_t) Start {
    std::uint32_t word;
    std::uint32_t changes;  // by set()
  };

  [[nodiscard]] std::atomic<std::uint64_t>& word_at(std::size_t index) const {
    return words_[static_cast<std::uint32_t>(index)];
  }

  StableTable<std::atomic<std::uint64_t>> words_;
  std::atomic<Start> start_{Start{0, 0}};
};

}  // namespace tandem::detail
