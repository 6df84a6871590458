#include "collector/mutators/sampler.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "collector/mutators/mutator.h"

namespace tandem::detail {
namespace {

// A point that lies among the garbage of every Scope would cost each of them a sample for ever. So
// after this many rewinds, and at each doubling of that, it either goes or counts double.
constexpr std::uint32_t kRewindsBeforeThinning = 256;

void set_buffer_end(std::uintptr_t end) {
  this_thread.limit = this_thread.mutator->buffer_end = end;
  this_thread.fresh_bytes = end - this_thread.floor;
}

}  // namespace

void Sampler::sample(void* object, std::size_t bytes, float interval, std::size_t point_offset) {
  // Some unwinders take a lock, which a thread that the fork has lost may hold for ever.
  if (is_orphaned_by_fork()) return;
  AllocationProfile::Sample* taken = AllocationProfile::current()->take();
  if (taken == nullptr) return;
  taken->object = static_cast<Object*>(object);
  taken->bytes = bytes;
  taken->interval = interval;
  taken->point_offset = static_cast<std::uint32_t>(point_offset);
  taken->era = static_cast<std::uint32_t>(this_thread.mutator->phase.era());
  taken->older = std::exchange(newest_, taken);
  this_thread.mutator->account.is_active = true;
}

void Sampler::forget(const void* cell) {
  if (newest_ == nullptr || newest_->object != cell) return;
  AllocationProfile::current()->drop(*std::exchange(newest_, newest_->older));
}

void Sampler::settle_samples(bool rewind_reuses) {
  AllocationProfile& profile = *AllocationProfile::current();
  std::uintptr_t first_rewound = 0;
  float its_interval = 0;
  while (newest_ != nullptr) {
    AllocationProfile::Sample& taken = *std::exchange(newest_, newest_->older);
    if (is_fresh(taken.object)) {
      first_rewound = address_of(taken.object) + taken.point_offset;
      its_interval = taken.interval;
      profile.drop(taken);
    } else {
      profile.keep(taken);
    }
  }
  if (first_rewound != 0 && rewind_reuses) set_point_again(first_rewound, its_interval);
}

// Buffers.

void Sampler::draw_in_buffer(std::uintptr_t from) {
  const AllocationProfile::Draw draw = AllocationProfile::current()->draw();
  buffer_.point = from + (draw.bytes & ~(kGranuleBytes - 1));
  buffer_.interval = draw.interval;
}

void Sampler::set_point_again(std::uintptr_t point, float interval) {
  buffer_.rewinds = std::exchange(buffer_.rewound_point, point) == point ? buffer_.rewinds + 1 : 1;
  buffer_.point = point;
  buffer_.interval = interval;
  if (buffer_.rewinds >= kRewindsBeforeThinning && std::has_single_bit(buffer_.rewinds)) {
    buffer_.interval *= 2;
    if (AllocationProfile::current()->toss_coin()) draw_in_buffer(point + kGranuleBytes);
  }
  // The rewind is yet to come, so the next Scope's first allocation cuts the buffer at the point.
  Mutator& mutator = *this_thread.mutator;
  buffer_.withheld_end = std::max(buffer_.withheld_end, mutator.buffer_end);
  mutator.buffer_end = this_thread.floor;
}

// Nothing is withheld, and `object` is the newest in the buffer.
void Sampler::watch_buffer(void* object) {
  const std::uintptr_t start = address_of(object);
  if (buffer_.interval == 0 || buffer_.point < start) draw_in_buffer(start);
  if (buffer_.point < this_thread.cursor) {
    sample(object, this_thread.cursor - start, buffer_.interval, buffer_.point - start);
    draw_in_buffer(this_thread.cursor);
  }
  if (buffer_.point >= this_thread.limit) return;
  // To whoever walks them, the two parts are two buffers.
  Buffer{buffer_.point, this_thread.limit}.seal();
  buffer_.withheld_end = this_thread.limit;
  set_buffer_end(buffer_.point);
}

void* Sampler::allocate_past_limit(std::size_t cell_bytes, std::size_t alignment) {
  set_buffer_end(std::exchange(buffer_.withheld_end, 0));
  Buffer buffer{this_thread.cursor, this_thread.limit};
  Object* object = buffer.bump(cell_bytes, alignment);
  if (object == nullptr) return nullptr;
  this_thread.cursor = buffer.cursor;
  watch_buffer(object);
  return object;
}

// Cells, and large objects.

// Where the first point falls in the next `bytes`. The interval is 0 if none does.
AllocationProfile::Draw Sampler::point_within(std::size_t bytes) {
  if (next_.interval == 0) next_ = AllocationProfile::current()->draw();
  return pass(bytes) ? AllocationProfile::Draw{} : std::exchange(next_, {});
}

// Some of the cache may be used already. A point beyond its last cell is never reached.
void Sampler::aim(CellWatch& watch, const CellCache& cache, std::size_t cell_bytes) {
  const AllocationProfile::Draw point = point_within(cache.bytes);
  watch.interval = point.interval;
  if (point.interval != 0) {
    watch.cells_before_point = static_cast<std::uint16_t>(point.bytes / cell_bytes);
  }
}

// The one that the class has, or else a free one, or else null.
Sampler::CellWatch* Sampler::watch_for(std::size_t size_class) {
  CellWatch* free = nullptr;
  for (CellWatch& watch : cells_) {
    if (watch.withheld == 0) {
      free = &watch;
    } else if (watch.size_class == size_class) {
      return &watch;
    }
  }
  return free;
}

bool Sampler::restore_cells(CellCache& cache, std::size_t size_class) {
  const CellWatch* watch = watch_for(size_class);
  if (watch == nullptr || watch->withheld == 0) return false;
  cache.free = watch->withheld;
  cache.more_lines = watch->withheld_lines;
  return true;
}

// With no watch to spare, the first cell of a cache that has a point stands for all of the cache.
void* Sampler::take_unwatched_cell(CellCache& cache, std::size_t cell_bytes) {
  void* cell = cache.take();
  if (const float interval = point_within(cache.bytes).interval; interval != 0) {
    const auto bytes = static_cast<float>(cache.bytes);
    const auto own_bytes = static_cast<float>(cell_bytes);
    const float chance = -std::expm1(-bytes / interval) * own_bytes / std::max(bytes, own_bytes);
    sample(cell, cell_bytes, -own_bytes / std::log1p(-chance));  // the interval of that chance
  }
  return cell;
}

void* Sampler::take_cell(CellCache& cache, std::size_t size_class) {
  CellWatch* const found = watch_for(size_class);
  if (found == nullptr) return take_unwatched_cell(cache, size_class_bytes(size_class));
  CellWatch& watch = *found;
  watch.size_class = static_cast<std::uint8_t>(size_class);
  if (std::exchange(watch.withheld, 0) == 0) aim(watch, cache, size_class_bytes(size_class));
  void* cell = cache.take();
  if (watch.interval == 0) return cell;
  if (watch.cells_before_point-- == 0) {
    sample(cell, size_class_bytes(size_class), watch.interval);
    aim(watch, cache, size_class_bytes(size_class));
  }
  if (watch.interval == 0 || cache.free == 0) return cell;
  // Each line's last cell is withheld too, so that the cache moves on to the next line only here.
  watch.withheld = cache.free;
  for (; watch.cells_before_point != 0 && !std::has_single_bit(watch.withheld);
       --watch.cells_before_point) {
    watch.withheld &= watch.withheld - 1;
  }
  cache.free &= ~watch.withheld;
  watch.withheld_lines = std::exchange(cache.more_lines, 0);
  return cell;
}

}  // namespace tandem::detail
