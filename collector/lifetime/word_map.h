#pragma once

// A hash table in scratch memory, whose keys are addresses or small numbers. A std::unordered_map
// would rehash all its entries in one step; this one gives way meanwhile, as a WorkList does.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <utility>

#include "collector/lifetime/scratch.h"
#include "collector/support/bits.h"

namespace tandem::detail {

// Each key has null until it is given another value.
template <class T>
class WordMap {
 public:
  explicit WordMap(std::pmr::memory_resource& scratch) : scratch_(&scratch), entries_(&scratch) {}

  [[nodiscard]] T* get(std::uintptr_t key) const {
    return entries_.empty() ? nullptr : entries_[place_of(key)].value;
  }

  // `value` is not null. For a key that is new, it may throw std::bad_alloc and change nothing.
  void set(std::uintptr_t key, T* value) {
    if (get(key) == nullptr) {
      if (size_ >= entries_.size() / 4 * 3) grow();
      ++size_;
    }
    entries_[place_of(key)] = {key, value};
  }

 private:
  static constexpr std::size_t kFewestEntries = 64;

  struct Entry {
    std::uintptr_t key = 0;
    T* value = nullptr;
  };

  // Of the key's entry, or else of the vacant one where it belongs.
  [[nodiscard]] std::size_t place_of(std::uintptr_t key) const {
    const std::size_t mask = entries_.size() - 1;
    std::size_t place = scramble(key) & mask;
    while (entries_[place].value != nullptr && entries_[place].key != key) {
      place = (place + 1) & mask;
    }
    return place;
  }

  void grow() {
    const std::size_t count = std::max(2 * entries_.size(), kFewestEntries);
    const auto old = std::exchange(entries_, ScratchList<Entry>(count, {}, scratch_));
    for (const Entry& entry : old) {
      if (entry.value != nullptr) entries_[place_of(entry.key)] = entry;
      give_way_after(1);
    }
  }

  std::pmr::memory_resource* scratch_;
  ScratchList<Entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace tandem::detail
