#pragma once

// What a walk of the heap keeps while it runs. It comes from malloc and not from under the cap, so
// that a full heap can still be examined. It grows with the heap, so it gives way to mutators as it
// grows and as it goes (workers/give_way.h).

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <span>
#include <utility>

#include "arch/linux/pages.h"
#include "collector/lifetime/word_map.h"
#include "collector/workers/work_list.h"
#include "tandem/abi/header.h"

namespace tandem::detail {

// A std::deque grows in small steps already, but would free all its blocks in one.
template <class T>
struct WalkQueue : std::deque<T> {
  WalkQueue() = default;
  WalkQueue(const WalkQueue&) = delete;
  WalkQueue& operator=(const WalkQueue&) = delete;
  ~WalkQueue() {
    for (; !this->empty(); this->pop_back()) give_way_after(1);
  }
};

// A label for each granule of the regions that the walk has come to. All are 0 at first.
class WalkLabels {
 public:
  using OfRegion = std::array<std::uint16_t, kRegionBytes / kGranuleBytes>;

  explicit WalkLabels(std::size_t region_count) : by_region_(region_count, nullptr) {}
  WalkLabels(const WalkLabels&) = delete;
  WalkLabels& operator=(const WalkLabels&) = delete;
  // The pages go first, or malloc might return those of all the regions at once.
  ~WalkLabels() {
    for (; !labels_.empty(); labels_.pop_back()) {
      arch::offer_pages(std::as_writable_bytes(std::span(labels_.back())));
      give_way();
    }
  }

  // Null if the walk has not come to that region.
  [[nodiscard]] const OfRegion* find(std::size_t region) const { return by_region_[region]; }

  OfRegion& operator[](std::size_t region) {
    if (by_region_[region] == nullptr) [[unlikely]] {
      by_region_[region] = &labels_.emplace_back();
      give_way();  // one array may lead to a thousand new regions
    }
    return *by_region_[region];
  }

 private:
  WorkList<OfRegion*, std::allocator<OfRegion*>> by_region_;
  std::deque<OfRegion> labels_;
};

// The ephemerons that the walk has met before their keys.
class CellsByKey {
 public:
  void add(const Object* key, const Object* cell) {
    newest_.set(address_of(key), &links_.emplace_back(Link{cell, newest_.get(address_of(key))}));
  }

  // Calls `function(const Object* cell)` for the cells of `key` that it has not given out before.
  // Their memory stays until the walk ends.
  template <class Function>
  void take(const Object* key, Function function) {
    Link* link = newest_.get(address_of(key));
    for (; link != nullptr && link->cell != nullptr; link = link->older) {
      function(std::exchange(link->cell, nullptr));
      give_way_after(1);
    }
  }

 private:
  struct Link {
    const Object* cell;  // null once it has been taken, as the older ones then have too
    Link* older;         // of the same key
  };

  WalkQueue<Link> links_;
  WordMap<Link> newest_{*std::pmr::new_delete_resource()};
};

}  // namespace tandem::detail
