#pragma once

// Chooses one thread's objects for the allocation profile (heap/allocation_profile.h), at no cost
// to the fast paths. It withholds the memory from the next point on, so the very allocation that
// reaches the point takes the slow path. To sample the one that refills a buffer would favour some
// steps of a periodic program.
//
// In a buffer, a point belongs to an address, and what counts is the last object to be made there.
// If the rewind takes a sampled object back, the sample is dropped and the point is set again.

#include <array>
#include <cstddef>
#include <cstdint>

#include "collector/heap/allocation_profile.h"
#include "collector/heap/size_classes.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {

struct CellCache;

// All zero has drawn no point. The next one is as far off on average however long it has been
// awaited, so it may be forgotten whenever the thread's memory is.
class Sampler {
 public:
  // The thread has gone on from `last_cursor` to a new buffer, and made `object` there.
  void note_new_buffer(std::uintptr_t last_cursor, void* object) {
    buffer_.point += this_thread.floor - last_cursor;
    if (buffer_.point < this_thread.limit) [[unlikely]] {
      watch_buffer(object);
    }
  }
  // The real end of the buffer, if a part is withheld, or else 0.
  [[nodiscard]] std::uintptr_t withheld_end() const { return buffer_.withheld_end; }
  // Gives that part back, and allocates. Null if there is still too little room.
  void* allocate_past_limit(std::size_t cell_bytes, std::size_t alignment);

  // Gives back what is withheld of an empty cache. Returns false if nothing is.
  bool restore_cells(CellCache& cache, std::size_t size_class);
  // Allocates from a cache that has just been filled or restored.
  void* take_cell(CellCache& cache, std::size_t size_class);

  // For an object that has memory to itself.
  void note_large_object(void* object, std::size_t bytes) {
    if (pass(bytes)) return;
    if (const float interval = point_within(bytes).interval; interval != 0)
      sample(object, bytes, interval);
  }
  // Undoes the sampling, if any, of the cell that was taken last.
  void forget(const void* cell);

  // Before the rewind, which under `stress` reuses nothing. A Scope that has taken a sample has
  // made its Account active.
  void end_scope(bool rewind_reuses) {
    if (newest_ != nullptr) settle_samples(rewind_reuses);
  }

  // The thread has dropped its buffer, or its cells.
  void drop_buffer() { buffer_ = {}; }
  void drop_cells() {
    cells_ = {};
    next_ = {};
  }

 private:
  struct BufferWatch {
    std::uintptr_t point;  // it may lie beyond this buffer, and is then carried to the next
    std::uintptr_t withheld_end;
    float interval;  // 0 until a point is drawn
    std::uint32_t rewinds;
    std::uintptr_t rewound_point;  // the one that `rewinds` counts for
  };

  struct CellWatch {
    std::uint64_t withheld;  // of the cache's line
    float interval;          // 0 if no point is in the cache
    std::uint16_t cells_before_point;
    std::uint8_t withheld_lines;
    std::uint8_t size_class;
  };
  // One that withholds nothing is free. One for each class would add half to a thread's record.
  static constexpr std::size_t kCellWatches = 4;

  void watch_buffer(void* object);
  void draw_in_buffer(std::uintptr_t from);
  void set_point_again(std::uintptr_t point, float interval);
  // Goes on by `bytes`, if it is known that no point falls in them.
  bool pass(std::size_t bytes) {
    if (next_.bytes < bytes) return false;
    next_.bytes -= bytes;
    return true;
  }
  AllocationProfile::Draw point_within(std::size_t bytes);
  CellWatch* watch_for(std::size_t size_class);
  void* take_unwatched_cell(CellCache& cache, std::size_t cell_bytes);
  void aim(CellWatch& watch, const CellCache& cache, std::size_t cell_bytes);
  void sample(void* object, std::size_t bytes, float interval, std::size_t point_offset = 0);
  void settle_samples(bool rewind_reuses);

  BufferWatch buffer_;
  AllocationProfile::Draw next_;       // for all that is not in buffers
  AllocationProfile::Sample* newest_;  // of this Scope's
  std::array<CellWatch, kCellWatches> cells_;
};

}  // namespace tandem::detail
