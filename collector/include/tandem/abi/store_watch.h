#pragma once

// Finds the Members of a value that has no `visit`, such as a lambda. C++ cannot list a lambda's
// captures, but moving the lambda constructs each of them, and every Member that is constructed
// passes the store barrier. A watch sends those stores down the slow path and notes where they go.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tandem/abi/slot.h"

namespace tandem::detail {

class StoreWatch {
 public:
  // While this lives, a store to the nth word of `value` sets the nth bit of `slots`. The thread
  // must stay in one plain Scope meanwhile. Watches nest, and only the innermost sees a store.
  StoreWatch(const void* value, std::size_t bytes, std::span<std::uint64_t> slots);
  StoreWatch(const StoreWatch&) = delete;
  StoreWatch& operator=(const StoreWatch&) = delete;
  ~StoreWatch();

  // The store barrier's slow path calls it.
  static void note(const Slot& slot) {
    if (innermost == nullptr) [[likely]] {
      return;
    }
    const std::size_t offset = address_of(&slot) - innermost->first_;
    if (offset >= innermost->bytes_) return;
    const std::size_t word = offset / sizeof(Slot);
    innermost->slots_[word / 64] |= std::uint64_t{1} << (word % 64);
  }

 private:
  static constinit thread_local StoreWatch* innermost;

  std::uintptr_t first_;
  std::size_t bytes_;
  std::span<std::uint64_t> slots_;
  StoreWatch* outer_;
  StoreFilter outer_filter_;
  bool stores_were_usual_;
};

// Throws std::invalid_argument if a word of a callable object points into the heap, and is not one
// of the `slots` that a watch found. Those may be empty.
void refuse_captured_pointers(std::span<const std::byte> callable,
                              std::span<const std::uint64_t> slots, std::string_view type);

}  // namespace tandem::detail
