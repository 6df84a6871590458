#pragma once

// Memory that is borrowed for dead objects under the cap. It never takes more than half of
// what is free, so that mutators can go on allocating, and throws std::bad_alloc instead.

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory_resource>
#include <new>

#include "arch/linux/pages.h"
#include "collector/heap/region_pool.h"
#include "collector/support/side_memory.h"
#include "collector/workers/work_list.h"

namespace tandem::detail {

class Scratch final : public std::pmr::memory_resource {
 public:
  // `least_bytes` can be had even in a full heap.
  Scratch(const RegionPool& pool, std::size_t least_bytes)
      : pool_(pool), least_bytes_(least_bytes) {}

  // The most that can be out at once, as things stand.
  [[nodiscard]] std::size_t limit() const {
    return std::max(least_bytes_, (pool_.available_bytes(Taker::collector) + borrowed_) / 2);
  }

 private:
  // malloc would keep a larger block after it is freed, and the process would pass the cap.
  static constexpr std::size_t kMostFromMalloc = std::size_t{32} << 10;

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    if (borrowed_ + bytes > limit()) throw std::bad_alloc();
    void* memory = side_memory_bytes.charge_for(bytes, SideUse::work, [&] {
      return bytes <= kMostFromMalloc ? ::operator new(bytes)
                                      : mappings_.emplace_back(bytes).data();
    });
    borrowed_ += bytes;
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) override {
    mappings_.remove_if([&](const arch::Mapping& mapping) { return mapping.data() == memory; });
    if (bytes <= kMostFromMalloc) ::operator delete(memory);
    borrowed_ -= bytes;
    side_memory_bytes.subtract(bytes);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  const RegionPool& pool_;
  const std::size_t least_bytes_;
  std::list<arch::Mapping> mappings_;
  std::size_t borrowed_ = 0;
};

template <class T>
using ScratchList = WorkList<T, std::pmr::polymorphic_allocator<T>>;

}  // namespace tandem::detail
