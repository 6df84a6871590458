// The slow paths of allocation: what a thread does when its own buffers have run out.

#include "tandem/abi/allocation.h"

#include <algorithm>
#include <new>
#include <utility>

#include "collector/runtime/long_scope.h"
#include "collector/runtime/no_room.h"
#include "collector/runtime/runtime.h"
#include "tandem/abi/construction.h"

namespace tandem::detail {
namespace {

// A thread's buffers start small, so that many idle threads hold little, and double as it uses
// them.
constexpr std::size_t kSmallestBuffer = 2 * kLineBytes;
constexpr std::size_t kBufferWhenShort = 8 * kLineBytes;
// A LongScope polls when it takes a buffer, so this bounds how long a grace period waits for it.
constexpr std::size_t kLargestLongBuffer = 64 * kLineBytes;

Mutator& allocating_thread() {
  require_scope("allocation");
  return *this_thread.mutator;
}

bool is_poll_wanted() { return may_poll() && (is_renewal_wanted() || is_poll_wanted_by_checks()); }

// The three kinds of request, for the ledger.

// Only the holes of the last space count, since a nursery may close while a promise stands.
Source buffers(std::size_t least_bytes) {
  return {[](std::size_t which) {
            const auto spaces = Runtime::current().plan->buffer_spaces();
            return spaces.empty() ? 0 : spaces.back()->free_bytes_for(which);
          },
          least_bytes};
}

Source cells(std::size_t size_class) {
  if (size_class >= kSizeClasses) return {};
  return {
      [](std::size_t which) { return Runtime::current().plan->fixed_space().free_bytes_in(which); },
      size_class};
}

Source bodies(std::size_t bytes) {
  return {
      [](std::size_t which) { return Runtime::current().plan->body_space().free_bytes_for(which); },
      bytes};
}

// A buffer that is born live is marked whole, and any other has no mark yet.
bool is_buffer_of_one_colour(const RegionTable& table, const Mutator& mutator) {
  const std::uintptr_t end = std::max(mutator.buffer_end, mutator.sampler.withheld_end());
  return end == 0 || table.mark_bit(pointer_at<Object>(end - kGranuleBytes)).is_set() ==
                         (mutator.phase.colour() == Colour::live);
}

std::size_t next_buffer_bytes(const Runtime& runtime, const Mutator& mutator, Source source) {
  const std::size_t largest =
      runtime.parts.governor.ledger.is_low(source)
          ? kBufferWhenShort
          : std::clamp(runtime.parts.pool.cap_bytes() / 256, kBufferWhenShort,
                       this_thread.is_in_long_scope ? kLargestLongBuffer : kRegionBytes);
  return std::clamp(2 * mutator.buffer_bytes, kSmallestBuffer, largest);
}

// take_cell() and take_buffer() each make one attempt, and return null at the cap.

void* take_cell(Mutator& mutator, std::size_t cell_bytes, std::size_t alignment) {
  Runtime& runtime = Runtime::current();
  MarkSweepSpace& space = runtime.plan->fixed_space();
  const std::size_t size_class = size_class_for(cell_bytes, alignment);
  if (size_class >= kSizeClasses) [[unlikely]] {
    Object* object = space.take_huge_cell(cell_bytes, mutator.phase.colour());
    if (object == nullptr) return nullptr;
    runtime.parts.governor.note_allocation(mutator, align_up(cell_bytes, kRegionBytes), {});
    mutator.sampler.note_large_object(object, cell_bytes);
    return object;
  }
  CellCache& cache = mutator.cell_caches[size_class];
  if (cache.free != 0) return cache.take();
  if (!mutator.sampler.restore_cells(cache, size_class)) {
    cache = space.take_cells(size_class, 2 * std::size_t{cache.bytes}, mutator.phase.colour());
    if (cache.free == 0) return nullptr;
    runtime.parts.governor.note_allocation(mutator, cache.bytes, cells(size_class));
  }
  return mutator.sampler.take_cell(cache, size_class);
}

// Makes `buffer` the thread's, and allocates in it. The objects of the last are no longer fresh.
void* switch_buffer(Mutator& mutator, Buffer buffer, std::size_t cell_bytes,
                    std::size_t alignment) {
  mutator.holes.add({this_thread.cursor, this_thread.limit});
  this_thread.floor = buffer.cursor;
  this_thread.limit = mutator.buffer_end = buffer.end;
  this_thread.fresh_bytes = buffer.bytes();
  mutator.buffer_cursor = 0;
  Object* object = buffer.bump(cell_bytes, alignment);
  mutator.sampler.note_new_buffer(std::exchange(this_thread.cursor, buffer.cursor), object);
  return object;
}

// The thread was charged for its holes when it took them, so this touches nothing that is shared.
void* take_own_hole(Mutator& mutator, std::size_t cell_bytes, std::size_t alignment) {
  if (mutator.sampler.withheld_end() != 0) [[unlikely]] {
    if (void* object = mutator.sampler.allocate_past_limit(cell_bytes, alignment)) return object;
  }
  const Buffer hole = mutator.holes.take(footprint_of(cell_bytes, alignment));
  return hole.empty() ? nullptr : switch_buffer(mutator, hole, cell_bytes, alignment);
}

void* take_buffer(Mutator& mutator, std::size_t cell_bytes, std::size_t alignment) {
  Runtime& runtime = Runtime::current();
  check_invariant(!is_stressed() || is_buffer_of_one_colour(runtime.parts.pool.table(), mutator),
                  "one-colour-buffers");
  if (void* object = take_own_hole(mutator, cell_bytes, alignment)) return object;
  const std::span<CopyingSpace* const> spaces = runtime.plan->buffer_spaces();
  const std::size_t least = footprint_of(cell_bytes, alignment);
  mutator.buffer_bytes = next_buffer_bytes(runtime, mutator, buffers(least));
  for (CopyingSpace* space : spaces) {
    const CopyingSpace::Carved carved = space->carve(
        {least, mutator.buffer_bytes, mutator.phase.colour(), Taker::mutator}, mutator.holes);
    if (carved.buffer.empty()) continue;
    runtime.parts.governor.note_allocation(mutator, carved.bytes, buffers(least));
    return switch_buffer(mutator, carved.buffer, cell_bytes, alignment);
  }
  return nullptr;
}

template <class Attempt>
[[gnu::noinline]] void* retry(std::size_t bytes, Source source, Attempt attempt) {
  Mechanisms& parts = Runtime::current().parts;
  if (may_poll()) {
    for (RoomWait wait({bytes, source, bytes}, WaitCause::allocation); wait.wait();) {
      if (void* memory = attempt()) return memory;
    }
    if (void* memory = attempt()) return memory;  // it may not have been able to wait
  }
  parts.governor.note_failure(*this_thread.mutator, bytes, source);
  parts.weak_references.expire_soft_references();
  note_refusal(bytes);
  return nullptr;
}

// Every slow path goes through here. A LongScope polls before the attempt, and never in it, so the
// attempt sees one phase throughout.
template <class Attempt>
[[gnu::noinline]] void* allocate_slowly(std::size_t bytes, Source source, Attempt attempt) {
  Mutator& mutator = allocating_thread();
  Account& account = mutator.account;
  if (!is_renewal_wanted()) account.overdue_bytes = 0;
  if (is_poll_wanted()) renew_scope();
  const auto try_once = [&]() -> void* {
    return Runtime::current().parts.pool.is_left_to_reserves() ? nullptr : attempt(mutator);
  };
  // A LongScope has no promise, so it asks before it takes what might be promised to others.
  const bool must_wait =
      may_poll() && bytes > kRegionBytes &&
      !Runtime::current().parts.governor.ledger.try_promise(
          Runtime::current().parts.governor.admission.account_of(mutator), {bytes, source, bytes});
  void* memory = must_wait ? nullptr : try_once();
  if (memory == nullptr) memory = retry(bytes, source, try_once);
  // It can wait in any allocation, so no memory need be promised to it.
  if (may_poll()) account.scope_bytes = account.overdue_bytes = account.expected_bytes = 0;
  return memory;
}

[[gnu::noinline]] void* allocate_in_new_buffer(std::size_t cell_bytes, std::size_t alignment) {
  if (Runtime::current().plan->buffer_spaces().empty()) {
    return allocate_fixed(cell_bytes, alignment);
  }
  return allocate_slowly(
      cell_bytes, buffers(footprint_of(cell_bytes, alignment)),
      [=](Mutator& mutator) { return take_buffer(mutator, cell_bytes, alignment); });
}

[[gnu::noinline]] void* allocate_with_destructor_slowly(std::size_t cell_bytes,
                                                        std::size_t alignment,
                                                        DestructorKind kind) {
  void* cell =
      allocate_slowly(cell_bytes, cells(size_class_for(cell_bytes, alignment)),
                      [=](Mutator& mutator) { return take_cell(mutator, cell_bytes, alignment); });
  if (cell != nullptr) CellTables::around(cell).add_destructor(cell, kind);
  return cell;
}

}  // namespace

void* allocate_fixed(std::size_t cell_bytes, std::size_t alignment) {
  Mutator& thread = allocating_thread();
  const std::size_t size_class = size_class_for(cell_bytes, alignment);
  if (size_class < kSizeClasses && thread.cell_caches[size_class].free != 0) [[likely]] {
    return thread.cell_caches[size_class].take();
  }
  return allocate_slowly(cell_bytes, cells(size_class), [=](Mutator& mutator) {
    return take_cell(mutator, cell_bytes, alignment);
  });
}

void* allocate_with_destructor(std::size_t cell_bytes, std::size_t alignment, DestructorKind kind) {
  const std::size_t size_class = size_class_for(cell_bytes, alignment);
  if (this_thread.scope_depth != 0 && size_class < kSizeClasses) [[likely]] {
    if (CellCache& cache = this_thread.mutator->cell_caches[size_class]; cache.free != 0)
        [[likely]] {
      const bool is_alone = cache.is_alone_in_line;
      void* cell = cache.take();
      CellTables::around(cell).add_destructor(cell, kind, is_alone);
      return cell;
    }
  }
  return allocate_with_destructor_slowly(cell_bytes, alignment, kind);
}

// Among small holes this runs for every other object, so it is flattened.
[[gnu::flatten]] void* allocate_movable_slowly(std::size_t cell_bytes, std::size_t alignment) {
  Mutator& thread = allocating_thread();
  if (!is_poll_wanted()) {
    if (void* object = take_own_hole(thread, cell_bytes, alignment)) return object;
  }
  return allocate_in_new_buffer(cell_bytes, alignment);
}

void* allocate_finalizable(std::size_t cell_bytes, std::size_t alignment) {
  if (allocating_thread().phase.remembers() || Runtime::current().plan->buffer_spaces().empty()) {
    return allocate_fixed(cell_bytes, alignment);
  }
  Buffer buffer{this_thread.cursor, this_thread.limit};
  if (Object* object = buffer.bump(cell_bytes, alignment)) {
    this_thread.cursor = buffer.cursor;
    return object;
  }
  return allocate_slowly(cell_bytes, buffers(footprint_of(cell_bytes, alignment)),
                         [=](Mutator& mutator) {
                           return (mutator.phase.remembers() ? take_cell : take_buffer)(
                               mutator, cell_bytes, alignment);
                         });
}

void abandon_object(void* object, Slot* finalizable) noexcept {
  // The constructor may have left its Scope, and thrown because the Heap went meanwhile.
  if (this_thread.scope_depth != 0) {
    Runtime::current().parts.weak_references.expect_inert_targets();
    DyingRecord(static_cast<Object*>(object)).reset();
    header_of(object).set(Header::kInert);
    const Header header = header_of(object).peek();
    const TypeInfo& type = header.type();
    if (type.destroy != nullptr && type.destructor_kind != DestructorKind::movable) {
      CellTables::around(object).remove_destructor(object);
    }
  }
  if (finalizable != nullptr) delete_handle(finalizable);
}

void* allocate_large_array(const TypeInfo& type, std::size_t length, Contents contents) {
  require_scope("allocation");
  // No cycle could help, so none is started.
  if (length > Runtime::current().parts.pool.capacity_bytes() / type.element_bytes) {
    note_refusal(std::min(length, SIZE_MAX / type.element_bytes) * type.element_bytes);
    return nullptr;
  }
  const std::size_t bytes = length * type.element_bytes;
  return allocate_slowly(bytes, bodies(bytes), [&](Mutator& mutator) -> void* {
    void* head = take_cell(mutator, cell_bytes_for(sizeof(LargeArray)), alignof(LargeArray));
    if (head == nullptr) return nullptr;
    mutator.sampler.forget(head);  // it is sampled with its body, if it gets one
    BodySpace& space = Runtime::current().plan->body_space();
    std::byte* body = space.allocate(head, bytes, contents, mutator.phase.colour(), Taker::mutator);
    if (body == nullptr) return nullptr;
    Runtime::current().parts.governor.note_allocation(mutator, bytes, bodies(bytes));
    write_header(head, Header(type, Header::kLargeArray));
    mutator.sampler.note_large_object(head, cell_bytes_for(sizeof(LargeArray)) + bytes);
    return ::new (head) LargeArray(body, length);
  });
}

}  // namespace tandem::detail
