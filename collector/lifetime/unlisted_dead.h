#pragma once

// Dead objects that have unordered destructors and no dead owner. The collector knows them only as
// bits, and never touches them. So their Members dangle after the sweep, until the thread that is
// about to destroy one clears them.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "collector/heap/object_model.h"
#include "collector/lifetime/scratch.h"

namespace tandem::detail {

// Some of the objects that start in one line.
struct LineOfObjects {
  static LineOfObjects only(const Object* object) {
    return {address_of(object) & ~(kLineBytes - 1), bit(address_of(object) / kGranuleBytes)};
  }

  template <class Function>
  void for_each(Function function) const {
    for (std::uint64_t rest = starts; rest != 0; rest &= rest - 1) {
      function(pointer_at<Object>(address + (lowest_bit(rest) * kGranuleBytes)));
    }
  }

  std::uintptr_t address;
  std::uint64_t starts;
};

// Whether the calling thread is in the `visit` of an object whose Members may dangle. The load
// barrier must not hold what they refer to.
inline constinit thread_local bool visits_dangling_members = false;

// Makes dead objects dying ones that keep nothing alive.
class MemberClearer final : private SlotSink {
 public:
  // Returns the object's record, which is empty.
  DyingRecord make_dying(Object* object, Header header) {
    const TypeInfo& type = header.type();
    if (type.visit != nullptr) {
      start_ = address_of(object);
      bytes_ = type.fixed_bytes;
      visits_dangling_members = true;
      type.visit(object, 0, *this);
      visits_dangling_members = false;
      flush();
    }
    header_of(object).poke(header.with(Header::kInert));
    const DyingRecord record(object, type);
    record.reset();
    return record;
  }

 private:
  void consume(std::span<const Slot* const> slots) override {
    for (const Slot* slot : slots) {
      if (address_of(slot) - start_ < bytes_) const_cast<Slot*>(slot)->clear();
    }
  }

  std::uintptr_t start_ = 0;
  std::size_t bytes_ = 0;
};

class UnlistedDead {
 public:
  // Throws std::bad_alloc if there is no room for that many lines.
  UnlistedDead(const RegionPool& pool, std::size_t line_count) : scratch_(pool, 0) {
    lines_.reserve(line_count);
  }

  // For the collector, before it submits them.
  void add(LineOfObjects line) { lines_.push_back(line); }

  // For the collector, at any time. Calls `function(LineOfObjects)` for the objects that are left.
  // Acquire, both: any other is destroyed, or is in the `first_kept` of destroy_some().
  template <class Function>
  void for_each_line(Function function) {
    for (LineOfObjects& line : std::span(lines_).subspan(next_.load(std::memory_order_acquire))) {
      function(LineOfObjects{line.address,
                             std::atomic_ref(line.starts).load(std::memory_order_acquire)});
    }
  }

  // These two are for the one thread that has their batch, and is the only writer. So its loads are
  // relaxed.
  [[nodiscard]] bool empty() const {
    return next_.load(std::memory_order_relaxed) == lines_.size();
  }

  // Makes at most `most` objects dying, and calls `destroy(Object*, Header, DyingRecord)` for each.
  template <class Function>
  void destroy_some(std::size_t most, std::atomic<Object*>& first_kept, Function destroy) {
    constexpr std::size_t kLinesAhead = 2;
    constexpr std::size_t kMostInLine = kWordBits / 2;
    MemberClearer clearer;
    for (std::size_t next = next_.load(std::memory_order_relaxed);
         next < lines_.size() && most >= kMostInLine;) {
      if (next + kLinesAhead < lines_.size()) {
        lines_[next + kLinesAhead].for_each([](Object* object) { __builtin_prefetch(object, 1); });
      }
      LineOfObjects& line = lines_[next];
      LineOfObjects(line).for_each([&, rest = line.starts](Object* object) mutable {
        const Header header = header_of(object).peek();
        const DyingRecord record = clearer.make_dying(object, header);
        // Release, both, and in this order: a trace reads them in the other, and misses no object.
        first_kept.store(object, std::memory_order_release);
        std::atomic_ref(line.starts).store(rest &= rest - 1, std::memory_order_release);
        destroy(object, header, record);
        --most;
      });
      next_.store(++next, std::memory_order_release);
    }
  }

 private:
  Scratch scratch_;
  ScratchList<LineOfObjects> lines_{&scratch_};
  std::atomic<std::size_t> next_{0};
};

}  // namespace tandem::detail
