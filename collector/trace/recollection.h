#pragma once

// The recollection brings the marker the FromSpace objects that mutators store during a trace. They
// come through each thread's execution stream or, if that is full, as bits in their regions. A
// thread borrows its stream when it first needs one, so those that sleep cost a trace nothing.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>

#include "collector/heap/region_pool.h"
#include "collector/mutators/mutator.h"
#include "collector/support/side_memory.h"
#include "collector/telemetry/counters.h"
#include "collector/telemetry/points.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

class Recollection {
 public:
  Recollection(const RegionPool& pool, Counters& counters)
      : pool_(pool),
        counters_(counters),
        streams_(std::clamp<std::size_t>(pool.capacity_bytes() / kHeapBytesPerStream, 8, 1024)) {}

  // Whether record() may have anything to do. Most stored objects are marked or recorded already,
  // and most words are an object's start, so this need not look for the object.
  [[nodiscard, gnu::always_inline]] static bool may_need(const HeapMap& map, StoredWord word) {
    return map.contains(word) && !map.bit_in(&RegionBits::marks, word).is_set() &&
           !map.bit_in(&RegionBits::recorded, word).is_set();
  }

  // The store barrier's slow path. `stream` is the thread's, or null if it has none in this era.
  void record(StoredWord word, ExecutionStream*& stream) {
    const RegionTable& table = pool_.table();
    if (!may_need(table.map(), word)) return;
    Object* object = table.object_at(word);
    if (table.counts_as_reached(object) || !table.recorded_bit(object).try_set()) return;
    reach(Point::store_recorded);
    if (stream == nullptr) stream = lend_stream();
    if (stream != nullptr && stream->try_append(object)) return;
    reach(Point::execution_stream_full);
    counters_.fromspace_stores.add();
    flag_overflow(object);
  }

  // The collector's. Calls `function(Object*)` for each object recorded so far.
  template <class Function>
  void drain(Function function) {
    const RegionTable& table = pool_.table();
    std::size_t streamed = 0;
    for (ExecutionStream& stream : streams_.first(std::min(lent_.get(), streams_.size()))) {
      streamed += stream.drain([&](Object* object) {
        table.recorded_bit(object).clear();
        function(object);
      });
    }
    counters_.fromspace_stores.add(streamed);
    // Acquire, on both flags, to see the bits that were set before them.
    if (any_overflow_.exchange(false, std::memory_order_acquire)) {
      pool_.for_each_region([&](Region& region) {
        give_way_after(1);
        if (!region.overflowed.exchange(false, std::memory_order_acquire)) return;
        for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
          auto& word = table.bits(region).recorded[line];
          if (word.load(std::memory_order_relaxed) == 0) continue;
          table.for_each_object(region, line, word.exchange(0, std::memory_order_relaxed),
                                function);
        }
      });
    }
  }

  // Once no Scope records, and all is drained. The era changes before any Scope records again.
  void take_streams_back() { lent_.set(0); }

 private:
  static constexpr std::size_t kHeapBytesPerStream = std::size_t{1} << 20;

  // Null if all are out. The count is relaxed: whatever tells the collector that an entry must be
  // there, a grace period or a thread's claims, comes after this too.
  ExecutionStream* lend_stream() {
    if (lent_.get() >= streams_.size()) return nullptr;
    const std::size_t index = lent_.add() - 1;
    return index < streams_.size() ? &streams_[index] : nullptr;
  }

  // Exchanges, not stores: a store would end the release sequence of a thread that came just
  // before.
  void flag_overflow(const Object* object) {
    pool_.table().region_of(object).overflowed.exchange(true, std::memory_order_release);
    any_overflow_.exchange(true, std::memory_order_release);
  }

  const RegionPool& pool_;
  Counters& counters_;
  std::atomic<bool> any_overflow_{false};
  SideTable<ExecutionStream> streams_;
  Counter lent_;
};

}  // namespace tandem::detail
